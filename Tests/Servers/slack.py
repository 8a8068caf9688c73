"""A double of the Slack incoming webhook /services/T1/B1/SECRET. It takes a burst of five messages, then one a second.

Usage: slack.py PORT FOLDER
"""

import time

from web_double import Double, Reply, Request


class Slack(Double):
    full_at = 0.0

    def answer(self, request: Request) -> Reply:
        if request.method != "POST" or request.path != "/services/T1/B1/SECRET":
            return Reply(404, "no_service")
        if not request.json:
            return Reply(400, "invalid_payload")
        if not request.json.get("text"):
            return Reply(400, "no_text")
        now = time.monotonic()
        if self.full_at - now > 4:
            return Reply(429, "rate_limited", {"Retry-After": "1"})
        self.full_at = max(self.full_at, now) + 1
        self.messages.append(request.json | {"text": request.json["text"][:40_000]})
        return Reply(body="ok")


if __name__ == "__main__":
    Slack().serve()

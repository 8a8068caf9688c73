"""A double of the Discord webhook /api/webhooks/1/SECRET. It takes five messages in each window.

Usage: discord.py PORT FOLDER [SECONDS in a window; 2 by default]
"""

import math
import sys
import time

from web_double import Double, Reply, Request, utf16_length


class Discord(Double):
    window = float(sys.argv[3]) if len(sys.argv) > 3 else 2.0
    reset_at = 0.0
    remaining = 0

    def answer(self, request: Request) -> Reply:
        if request.method != "POST" or request.path != "/api/webhooks/1/SECRET":
            return Reply(404, {"message": "Unknown Webhook", "code": 10015})
        now = time.monotonic()
        if now >= self.reset_at:
            self.reset_at, self.remaining = now + self.window, 5
        left = math.ceil((self.reset_at - now) * 1000) / 1000
        if self.remaining == 0:
            body = {"message": "You are being rate limited.", "retry_after": left, "global": False}
            return Reply(429, body, {"Retry-After": str(math.ceil(left))})
        self.remaining -= 1
        headers = {
            "X-RateLimit-Limit": "5",
            "X-RateLimit-Remaining": str(self.remaining),
            "X-RateLimit-Reset-After": str(left),
        }
        waits = request.query.get("wait") == "true"
        if not 0 < utf16_length(request.json.get("content", "")) <= 2000:
            return (
                Reply(400, {"message": "Invalid Form Body", "code": 50035}, headers)
                if waits
                else Reply(204, "", headers)
            )
        self.messages.append(request.json)
        return Reply(200, {"id": str(len(self.messages))} | request.json, headers) if waits else Reply(204, "", headers)


if __name__ == "__main__":
    Discord().serve()

"""A double of an IRC server with SASL PLAIN and a bouncer's playback, neither of which ngIRCd has.

Usage: irc_sasl.py PORT FOLDER USER:PASSWORD

It pings during registration. A client that joins a channel is told "old" from history, and then "new".
"""

import base64
import socketserver
import sys
from datetime import UTC, datetime, timedelta


def stamp(seconds_ago: int) -> str:
    moment = datetime.now(UTC) - timedelta(seconds=seconds_ago)
    return "@time=" + moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Client(socketserver.StreamRequestHandler):
    nick = "*"
    encoded = ""
    has_ponged = False

    def handle(self) -> None:
        for raw in self.rfile:
            command, _, rest = raw.decode().rstrip("\r\n").partition(" ")
            self.wfile.write("".join(line + "\r\n" for line in self.answer(command, rest)).encode())

    def answer(self, command: str, rest: str) -> list[str]:
        match command, rest:
            case "CAP", "LS 302":
                return [
                    "PING :early",
                    ":irc.test CAP * LS * :away-notify server-time",
                    ":irc.test CAP * LS :sasl=PLAIN",
                ]
            case "CAP", "END":
                return [f":irc.test 001 {self.nick} :Welcome" if self.has_ponged else "ERROR :Ping timeout"]
            case "CAP", _:
                return [f":irc.test CAP * ACK :{rest.removeprefix('REQ ').lstrip(':')}"]
            case "PONG", "early":
                self.has_ponged = True
            case "NICK", _:
                self.nick = rest
            case "AUTHENTICATE", "PLAIN":
                return ["AUTHENTICATE +"]
            case "AUTHENTICATE", _:
                return self.authenticate(rest)
            case "JOIN", _:
                return [
                    f"{stamp(0)} :{self.nick}!u@h JOIN {rest}",
                    f"{stamp(30)} :ada!u@h PRIVMSG {rest} :old",
                    f"{stamp(0)} :ada!u@h PRIVMSG {rest} :new",
                ]
        return []

    def authenticate(self, piece: str) -> list[str]:
        if len(piece) > 400:
            return [":irc.test 905 * :SASL message too long"]
        self.encoded += "" if piece == "+" else piece
        if len(piece) == 400:
            return []
        if base64.b64decode(self.encoded).decode().split("\0")[1:] != sys.argv[3].split(":", 1):
            return [":irc.test 904 * :SASL authentication failed"]
        return [":irc.test 900 * * account :Logged in", ":irc.test 903 * :SASL authentication successful"]


if __name__ == "__main__":
    socketserver.ThreadingTCPServer.allow_reuse_address = True
    socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Client).serve_forever()

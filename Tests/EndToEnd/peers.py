"""Others who use the same servers as Latch: a client of the MQTT broker, and a person on IRC."""

import socket
import subprocess

from harness import Process, eventually


class BrokerPeer(Process):
    """Mosquitto's own clients. It hears every topic, and reconnects by itself."""

    def __init__(self, broker):
        self.address = ["-h", "127.0.0.1", "-p", str(broker.port)]
        super().__init__(["mosquitto_sub", *self.address, "-t", "#", "-F", "%t\t%p"], broker.folder / "peer.log")
        self.spawn()
        self.publish("peer/ready", "yes", retain=True)
        self.wait_until_heard("peer/ready", "yes")

    def publish(self, topic, payload, retain=False):
        options = ["-q", "1", "-t", topic, "-m", payload, *(["-r"] if retain else [])]
        subprocess.run(["mosquitto_pub", *self.address, *options], check=True, timeout=30)

    def heard(self, topic):
        return [line.partition("\t")[2] for line in self.log.splitlines() if line.startswith(topic + "\t")]

    def wait_until_heard(self, topic, payload):
        self.wait_for(lambda: payload in self.heard(topic), f"{payload} on {topic}")

    def catch_up(self):
        """Returns once it has heard all that the broker had."""
        mark = str(len(self.heard("peer/mark")))
        self.publish("peer/mark", mark)
        self.wait_until_heard("peer/mark", mark)


class IRCPerson:
    def __init__(self, server, nick, channel):
        self.channel, self.received = channel, b""
        self.socket = socket.create_connection(("127.0.0.1", server.port))
        self.write(f"NICK {nick}", f"USER {nick} 0 * :{nick}")
        self.wait_for(" 001 ")
        self.write(f"JOIN {channel}")
        self.wait_for(" 366 ")

    def write(self, *lines):
        self.socket.sendall("".join(line + "\r\n" for line in lines).encode())

    def say(self, text):
        self.write(f"PRIVMSG {self.channel} :{text}")

    def transcript(self):
        try:
            self.received += self.socket.recv(1 << 16, socket.MSG_DONTWAIT)
        except BlockingIOError:
            pass
        return self.received.decode(errors="replace")

    def heard(self):
        """What others have said in the channel so far."""
        mark = f" PRIVMSG {self.channel} :"
        return [line.partition(mark)[2] for line in self.transcript().splitlines() if mark in line]

    def wait_for(self, text):
        eventually(lambda: text in self.transcript(), f"{text!r} on IRC", details=self.transcript)

    def kill(self):
        self.socket.close()

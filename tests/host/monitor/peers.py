"""peers.py DIRECTORY: an HTTPS server and two SMTP servers on loopback, with DIRECTORY's cert.pem and key.pem.

It writes their ports to DIRECTORY/ports, and what they accept to DIRECTORY/https and DIRECTORY/mail. Both SMTP servers
insist on STARTTLS, and the first on the login raid with the password "open sesame".
"""
import asyncio
import http.server
import os
import ssl
import sys
import threading

from aiosmtpd.smtp import SMTP, AuthResult

os.chdir(sys.argv[1])
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("cert.pem", "key.pem")


def record(name, data):
    with open(name, "ab") as file:
        file.write(data)


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        record("https", self.headers.as_bytes() + self.rfile.read(int(self.headers["Content-Length"])) + b"\n")
        self.send_response(204)
        self.end_headers()


class Mailbox:
    async def handle_DATA(self, server, session, envelope):
        record("mail", f"Envelope: {envelope.mail_from} {' '.join(envelope.rcpt_tos)}\r\n".encode() + envelope.content)
        return "250 OK"


def log_in(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"raid", b"open sesame"), handled=False)


def new_session():
    return SMTP(Mailbox(), hostname="peer", tls_context=tls, require_starttls=True, auth_required=True,
                authenticator=log_in)


def new_open_session():
    return SMTP(Mailbox(), hostname="peer", tls_context=tls, require_starttls=True)


async def main():
    web = http.server.HTTPServer(("127.0.0.1", 0), Webhook)
    web.socket = tls.wrap_socket(web.socket, server_side=True)
    threading.Thread(target=web.serve_forever, daemon=True).start()
    mail = await asyncio.get_running_loop().create_server(new_session, "127.0.0.1", 0)
    relay = await asyncio.get_running_loop().create_server(new_open_session, "127.0.0.1", 0)
    ports = [web.server_port] + [server.sockets[0].getsockname()[1] for server in (mail, relay)]
    record("ports", " ".join(map(str, ports)).encode() + b"\n")
    await mail.serve_forever()


asyncio.run(main())

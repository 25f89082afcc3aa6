"""Run sekmet-fhir on loopback until standard input closes, and print its FHIR base.

It has an environment of its own because it holds python-dateutil back. Its own command listens on
every interface by default, so it is handed a socket instead.
"""

import json
import socket
import sys
import threading

import uvicorn
from sekmet.config import Settings
from sekmet.main import create_app

listener = socket.create_server(("127.0.0.1", 0))
host, port = listener.getsockname()
settings = Settings(base_url=f"http://{host}:{port}/fhir", host=host, **json.loads(sys.argv[1]))
server = uvicorn.Server(uvicorn.Config(create_app(settings), log_level="warning"))
threading.Thread(target=server.run, args=([listener],), daemon=True).start()
print(settings.base_url, flush=True)
sys.stdin.read()

"""A W&B server on loopback that keeps what it is sent."""

import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class MockWandb(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.uploads = [], {}

    def variables(self, operation):
        return [variables for name, variables in self.calls if name.lower() == operation.lower()]

    def answer(self, operation, given):
        def slot(name):
            return {"name": name, "displayName": name, "uploadUrl": f"{self.url}/put/{name}", "uploadHeaders": []}

        project = {"id": "p", "name": "photoz", "internalId": "p", "entity": {"id": "e", "name": "team"}}
        artifact = {"id": "a", "digest": "d", "state": "PENDING", "artifactSequence": {"latestArtifact": None}}
        artifact_files = [slot(file["name"]) | {"artifact": {"id": "a"}} for file in given.get("artifactFiles", [])]
        run_files = [slot(name) for name in given.get("files", [])] if operation == "CreateRunFiles" else []
        view = given | {"id": "report1", "project": {"name": given.get("projectName"), "entityName": "team"}}
        return {
            "viewer": {"id": "u", "entity": "team", "username": "team", "flags": "{}", "teams": {"edges": []}},
            "serverInfo": {"features": []},
            "project": project | {"artifact": None},
            "models": {"pageInfo": {"hasNextPage": False, "endCursor": None}, "edges": []},
            "upsertModel": {"project": project, "model": project, "inserted": True},
            "upsertBucket": {"bucket": {"id": "b", "name": given.get("name"), "project": project}, "inserted": True},
            "createRunFiles": {"runID": "b", "uploadHeaders": [], "files": run_files},
            "createArtifact": {"artifact": artifact},
            "createArtifactManifest": {"artifactManifest": {"id": "m", "file": slot("manifest")}},
            "updateArtifactManifest": {"artifactManifest": {"id": "m", "file": slot("manifest")}},
            "createArtifactFiles": {"files": {"edges": [{"node": node} for node in artifact_files]}},
            "commitArtifact": {"artifact": artifact},
            "clientIDMapping": {"serverID": "a"},
            "upsertView": {"view": view | {"spec": json.loads(given.get("spec", "{}"))}},
            "view": {"accessTokens": []},
            "createAccessToken": {"accessToken": {"token": "open-sesame"}},
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, answer = self.rfile.read(int(self.headers.get("Content-Length", 0))), {}
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        if self.path == "/graphql":
            request = json.loads(body)
            operation = re.search(r"(?:query|mutation)\s+(\w+)", request["query"])[1]
            given = request.get("variables") or {}
            given = given.get("input", given)
            self.server.calls.append((operation, given))
            answer = {"data": self.server.answer(operation, given)}
        else:
            self.server.uploads[self.path] = self.server.uploads.get(self.path, b"") + body
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_PUT = do_POST

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with MockWandb() as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        yield mock
        mock.shutdown()

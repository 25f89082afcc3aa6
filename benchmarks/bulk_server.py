"""A Bulk Data server on this machine, with `_typeFilter`, `_since`, deletions and one Group.

The harness's search decides what a filter matches, so the client's queries are really run.
"""

import threading
from collections import defaultdict
from contextlib import contextmanager
from urllib.parse import parse_qsl

import msgspec
from flask import Flask, request
from werkzeug.serving import WSGIRequestHandler, make_server

from cds_service.fire.criteria import Shelf
from cds_service.fire.records import Entry


class BulkServer:
    def __init__(self, now):
        self.now = now
        """The server's clock, as a FHIR instant. Changes and exports are stamped with it."""
        self.base = None
        self.members = set()
        self.periods = {}
        """By id, the period of any member whose membership has one."""
        self.lists_members = True
        self.refuses = lambda parameters: None
        """Given a kick-off's parameters by name, returns the words of a refusal or None."""
        self.kick_offs = []
        self.exported = {}
        """The resources of the last export, by type."""
        self._resources, self._changed, self._deleted = {}, {}, {}
        self._manifest, self._files = None, {}

    def put(self, *resources):
        for resource in resources:
            key = f"{resource['resourceType']}/{resource['id']}"
            self._resources[key], self._changed[key] = resource, self.now
            self._deleted.pop(key, None)

    def delete(self, resource):
        key = f"{resource['resourceType']}/{resource['id']}"
        del self._resources[key]
        self._deleted[key] = self.now

    @contextmanager
    def running(self):
        app = Flask(__name__)
        for path in ("/fhir/Patient/$export", "/fhir/Group/<group>/$export"):
            app.add_url_rule(path, path, self._kick_off, methods=["GET", "POST"])
        app.add_url_rule("/fhir/Group/<group>", "group", self._group)
        app.add_url_rule("/status", "status", lambda: self._manifest, methods=["GET", "DELETE"])
        app.add_url_rule("/files/<name>", "file", lambda name: self._files[name])
        server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=_Quiet)
        self.base = f"http://127.0.0.1:{server.port}/fhir"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield self
        finally:
            server.shutdown()
            thread.join()

    def _group(self, group):
        members = [
            {"entity": {"reference": f"Patient/{key}"}, "period": self.periods.get(key, {})}
            for key in self.members
        ]
        return {"resourceType": "Group", "id": group, "member": members * self.lists_members}

    def _kick_off(self, group=None):
        given = _parameters()
        self.kick_offs.append(given)
        if words := self.refuses(given):
            issue = {"severity": "error", "code": "not-supported", "diagnostics": words}
            return {"resourceType": "OperationOutcome", "issue": [issue]}, 400
        since = given.get("_since", [""])[0]
        patients = set(given.get("patient", self.members)) if group else None
        found = defaultdict(list)
        for key, resource in self._resources.items():
            is_wanted = resource["resourceType"] in given["_type"] and self._changed[key] > since
            if is_wanted and (patients is None or _owner(resource) in {None, *patients}):
                found[resource["resourceType"]].append(resource)
        if queries := given.get("_typeFilter"):
            found["Observation"] = _matching(found["Observation"], queries)
        self.exported = {kind: own for kind, own in found.items() if own}
        deleted = [_deletion(key) for key, when in self._deleted.items() if since and when > since]
        self._manifest = {
            "transactionTime": self.now,
            "request": request.url,
            "requiresAccessToken": False,
            "output": [self._file(kind, own) for kind, own in self.exported.items()],
            "deleted": [self._file("Bundle", deleted)] if deleted else [],
            "error": [],
        }
        return "", 202, {"Content-Location": f"{request.host_url}status"}

    def _file(self, kind, resources):
        self._files[kind] = msgspec.json.Encoder().encode_lines(resources)
        return {"type": kind, "url": f"{request.host_url}files/{kind}", "count": len(resources)}


class _Quiet(WSGIRequestHandler):
    def log(self, *arguments):
        pass


def _parameters():
    given = request.args.to_dict(flat=False)
    for parameter in request.json["parameter"] if request.method == "POST" else ():
        value = parameter.get("valueString") or parameter.get("valueInstant")
        value = value or parameter["valueReference"]["reference"].removeprefix("Patient/")
        given.setdefault(parameter["name"], []).append(value)
    return given | {"_type": ",".join(given["_type"]).split(",")}


def _owner(resource):
    if resource["resourceType"] == "Patient":
        return resource["id"]
    subject = resource.get("subject") or resource.get("patient")
    return subject and subject["reference"].removeprefix("Patient/")


def _matching(resources, queries):
    shelf, found = Shelf([Entry(resource) for resource in resources]), set()
    for query in queries:
        criteria = parse_qsl(query.removeprefix("Observation?"), strict_parsing=True)
        found |= set.intersection(*(shelf.matching(*criterion) for criterion in criteria))
    return [resources[position] for position in sorted(found)]


def _deletion(key):
    entry = {"request": {"method": "DELETE", "url": key}}
    return {"resourceType": "Bundle", "type": "transaction", "entry": [entry]}

"""Servers from before SMART 2 list their OAuth endpoints only in the CapabilityStatement."""

import msgspec

_NAMES = {"authorize": "authorization_endpoint", "token": "token_endpoint"}


class _Extension(msgspec.Struct, rename="camel"):
    url: str = ""
    value_uri: str = ""
    extension: "list[_Extension]" = []


class _Rest(msgspec.Struct):
    security: _Extension | None = None


class CapabilityStatement(msgspec.Struct):
    rest: list[_Rest] = []

    def oauth_endpoints(self) -> dict[str, str]:
        """Under the names that `.well-known/smart-configuration` gives them."""
        return {
            _NAMES[endpoint.url]: endpoint.value_uri
            for rest in self.rest
            if rest.security
            for extension in rest.security.extension
            if extension.url.endswith("/oauth-uris")
            for endpoint in extension.extension
            if endpoint.url in _NAMES and endpoint.value_uri
        }

"""How the cluster's hosts are reached: their addresses, TLS and credentials, as opensearch-py takes them."""

import re
import ssl
from base64 import b64encode
from typing import Any
from urllib.parse import unquote, urlsplit

from opensearchpy import Urllib3AWSV4SignerAuth

from retriever.errors import InputError, missing_extra
from retriever.settings import Settings

SERVERLESS = (
    "Amazon OpenSearch Serverless is not supported, since it has no stored search templates. "
    "Use a managed domain or your own cluster, 2.19 or later."
)
_PORTS = {"https": 443, "http": 80, "": 9200}


def basic_auth(user: str, password: str) -> dict[str, str]:
    """In UTF-8, as OpenSearch reads it."""
    return {"authorization": f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"}


def hosts_of(settings: Settings) -> list[dict[str, Any]]:
    """Credentials inside a URL outrank the settings', for that host."""
    hosts = [{"headers": _headers(settings), **host_of(url)} for url in settings.url or []]
    shared: dict[str, Any] = {"http_auth": _signer(settings.aws_region)} if settings.aws_region else {}
    if any(host["use_ssl"] for host in hosts):
        shared["ssl_context"] = _tls(settings)
    return [host | shared for host in hosts]


def host_of(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url.strip() if "://" in url else f"//{url.strip()}")
        port = parts.port or _PORTS[parts.scheme]
        if not parts.hostname or parts.scheme not in _PORTS or parts.query or parts.fragment or "@" in parts.path:
            raise ValueError
        name = parts.hostname.encode("idna").decode()
        if " " in name or not name.isprintable():
            raise ValueError
    except (ValueError, KeyError):
        # Without the URL, which may hold a password.
        raise InputError(
            "A url is not of the form https://host:port/prefix. Percent-encode any / ? # or , in a password."
        ) from None
    if parts.hostname.endswith(".aoss.amazonaws.com"):
        raise InputError(SERVERLESS)
    host = {
        "host": name,
        "port": port,
        "use_ssl": parts.scheme == "https",
        "url_prefix": re.sub("%(?![0-9A-Fa-f]{2})", "%25", parts.path.strip("/")),
    }
    if parts.username:
        return host | {"headers": basic_auth(unquote(parts.username), unquote(parts.password or ""))}
    return host


def _headers(settings: Settings) -> dict[str, str]:
    if len(ways := [name for name in ("user", "token", "aws_region") if getattr(settings, name)]) > 1:
        raise InputError(f"The settings {' and '.join(ways)} are each a way to log in. Keep one.")
    if settings.user:
        return basic_auth(settings.user, settings.password.get_secret_value() if settings.password else "")
    if settings.password:
        raise InputError("A password is set, but no user. Set user too.")
    if not settings.token:
        return {}
    token = settings.token.get_secret_value().strip()
    if not (token.isascii() and token.isprintable()):  # a line break would start another header
        raise InputError("The token holds a line break or another character that a header cannot carry.")
    return {"authorization": f"Bearer {token}"}


def _tls(settings: Settings) -> ssl.SSLContext:
    """Our own, since opensearch-py drops the client certificate when the cluster's is not verified."""
    if settings.client_key and not settings.client_cert:
        raise InputError("client_key is set, but no client_cert. Set both.")
    files = "ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if not settings.ca_file:
            import certifi

            context.load_verify_locations(certifi.where())  # beside the system's, which may be empty
        if settings.client_cert:
            files = "client_cert and client_key"
            context.load_cert_chain(settings.client_cert, settings.client_key, password="")  # or OpenSSL prompts
    except OSError as error:
        raise InputError(f"{files} must name readable, unencrypted PEM files: {error}") from None
    if not settings.verify_certs:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _signer(region: str) -> Urllib3AWSV4SignerAuth:
    try:
        from botocore.exceptions import BotoCoreError
        from botocore.session import Session
    except ImportError:
        raise InputError(missing_extra("Signing requests for AWS", "aws")) from None
    try:
        credentials = Session().get_credentials()
    except BotoCoreError as error:
        raise InputError(f"The AWS credentials cannot be read: {error}") from None
    if not credentials:
        raise InputError("aws_region is set, but there are no AWS credentials. Set AWS_PROFILE or AWS_ACCESS_KEY_ID.")
    return Urllib3AWSV4SignerAuth(credentials, region)

"""The security plugin's configuration: one user with a password, and a certificate for the transport layer."""

import datetime
import json
from dataclasses import dataclass, field
from typing import Any

import bcrypt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_NODE_NAME = "CN=retriever-node"
_BASIC_AUTH = {
    "http_enabled": True,
    "order": 1,
    "http_authenticator": {"type": "basic", "challenge": True},
    "authentication_backend": {"type": "intern"},
}

SETTINGS = {
    "plugins.security.ssl.transport.pemcert_filepath": "transport.pem",
    "plugins.security.ssl.transport.pemkey_filepath": "transport.key",
    "plugins.security.ssl.transport.pemtrustedcas_filepath": "transport.pem",
    "plugins.security.ssl.transport.enforce_hostname_verification": False,
    "plugins.security.ssl.http.enabled": False,
    "plugins.security.nodes_dn": [_NODE_NAME],
    "plugins.security.allow_default_init_securityindex": True,
    "plugins.security.restapi.roles_enabled": ["all_access"],
}


def _transport_files() -> dict[str, str]:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(_NODE_NAME)
    now = datetime.datetime.now(datetime.UTC)
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - datetime.timedelta(days=1),
        not_valid_after=now + datetime.timedelta(days=3650),
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    return {
        "transport.pem": certificate.public_bytes(pem).decode(),
        "transport.key": key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ).decode(),
    }


@dataclass(frozen=True)
class Security:
    """Nodes that share one of these trust each other."""

    user: str
    password: str = field(repr=False)
    auth_domains: dict[str, Any] = field(default_factory=dict)
    transport_files: dict[str, str] = field(default_factory=_transport_files, repr=False)

    def config_files(self) -> dict[str, str]:
        # The password is long and random, so a slow hash would add only delay.
        password_hash = bcrypt.hashpw(self.password.encode(), bcrypt.gensalt(rounds=4)).decode()
        sections: dict[str, dict[str, Any]] = {
            "config": {"config": {"dynamic": {"authc": {"basic": _BASIC_AUTH, **self.auth_domains}}}},
            "internal_users": {self.user: {"hash": password_hash, "reserved": True}},
            "roles_mapping": {"all_access": {"users": [self.user]}},
            "roles": {},
            "action_groups": {},
            "tenants": {},
        }
        return self.transport_files | {
            f"opensearch-security/{name}.yml": json.dumps(
                {"_meta": {"type": name.replace("_", ""), "config_version": 2}, **entries}
            )
            for name, entries in sections.items()
        }

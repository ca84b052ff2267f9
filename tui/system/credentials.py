"""Which files and environment variables hold credentials."""

import os
import re
import stat
from pathlib import Path

from tui.system.app_dirs import data_folder, settings_file
from tui.system.files import read_start, real_path

_FILE = re.compile(
    r"""(?:^|/)(?:
        \.env(?:[._~-][^/]*)? | [^/]*\.env | \.envrc(?:\.[^/]*)? | \.dev\.vars
      | id_(?:rsa|dsa|ecdsa|ed25519)[^/]* | ssh_host_[^/]*_key
      | [^/]*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars|tfvars\.json)
      | (?:[^/]*[._-])?kube[_-]?config(?:[_-][^/.]*)?(?:\.(?:[^/]*\.)?(?:ya?ml|json|conf))?
      | [^/]*(?:service[._-]?account|firebase-adminsdk|client_secret)[^/]*\.json | serviceaccount/token
      | \.terraformrc | credentials\.tfrc\.json
      | [._]netrc | \.(?:npmrc|pypirc|pgpass|my\.cnf|git-credentials|htpasswd|vault-token)
      | \.?credentials\.(?:json|toml|ya?ml) | secrets?\.(?:json|toml|ya?ml)
      | application_default_credentials\.json
      | \.(?:ssh|gnupg|aws|azure|password-store)/.+ | \.config/(?:gcloud/.+|gh/hosts\.yml)
      | \.docker/config\.json | \.kube/config[^/]* | \.(?:cargo|gem)/credentials
      | huggingface/token
    )(?:\.(?:bak|backup|old|orig)|~)?\Z | ^/proc/.+/environ\Z""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_PUBLIC_FILE = re.compile(
    r"(?:[._-](?:example|sample|template|dist)(?:\.(?:json|ya?ml|tfvars))?|\.pub|/known_hosts(?:\.old)?)\Z",
    re.IGNORECASE,
)
# A private key, a Google service account or login, and a kubeconfig go by any name.
_OPENING = re.compile(
    rb"""(?:\xef\xbb\xbf)?\s*+(?:
        -----BEGIN\ [A-Z0-9 ]*PRIVATE\ KEY | PuTTY-User-Key-File
      | \{[^{]*"(?:type"\s*:\s*"(?:service_account|authorized_user)" | private_key"\s*:\s*"-----BEGIN)
      | apiVersion:\ v1\s+(?:kind:\ Config\s|clusters:)
    )""",
    re.VERBOSE,
)

_PUBLIC_PEM = re.compile(rb"CERTIFICATE|PUBLIC KEY|CRL|PARAMETERS")
_LONGEST_PEM = 1_000_000

_VARIABLE = re.compile(
    r"(?:TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(?:API|ACCESS|SECRET|PRIVATE)KEY)(?![A-Z])"
    r"|(?<![A-Z])(?:KEYS?|PASS|PAT|AUTH|AUTHORIZATION|BEARER|JWT|COOKIE|CREDS|DSN)(?![A-Z])|_PWD$"
)
# Git refuses to start if one of the keys that GIT_CONFIG_COUNT announces is missing.
_PUBLIC_VARIABLE = re.compile(r"SSH_AUTH_SOCK|GIT_CONFIG_KEY_\d+")


def is_credential_path(path: str) -> bool:
    """By the name alone, without touching the disk."""
    path = path.replace(os.sep, "/")
    return bool(_FILE.search(path)) and not _PUBLIC_FILE.search(path)


def is_credential_file(path: Path) -> bool:
    """By its name, by the name of what it links to, or because it opens like one."""
    real = real_path(path)
    return is_credential_path(str(path)) or is_credential_path(str(real)) or _is_ours(real) or holds_key(real)


def _is_ours(real: Path) -> bool:
    """The settings may hold servers' keys, and the data folder holds tokens and conversations."""
    data = Path(os.path.realpath(data_folder()))
    if real.is_relative_to(data):
        parts = real.relative_to(data).parts
        # On macOS the user's skills lie in this folder too.
        return parts[:1] not in (("skills",), ("plugins",)) and parts[2:3] != ("results",)
    return real == Path(os.path.realpath(settings_file()))


def holds_key(real: Path) -> bool:
    try:
        if not stat.S_ISREG(real.stat().st_mode):
            return False
        return bool(_OPENING.match(read_start(real, 2048)))
    except OSError:
        return False


def is_certificate(path: Path) -> bool:
    """Whether a `.pem` file holds nothing but certificates and public keys, which are no secret."""
    try:
        text = read_start(path, _LONGEST_PEM) if path.suffix == ".pem" and path.is_file() else b""
    except OSError:
        return False
    kinds = re.findall(rb"-----BEGIN ([A-Z0-9 ]+)-----", text)
    return len(text) < _LONGEST_PEM and bool(kinds) and all(map(_PUBLIC_PEM.search, kinds))


def is_credential_name(variable: str) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", variable).upper()
    return bool(_VARIABLE.search(name)) and not _PUBLIC_VARIABLE.fullmatch(name)

"""What a name says of its value: `DB_PASSWORD` holds a password, `token_ttl` and `cache_key` no secret."""

from memory_skill.gate.secret_shapes import vocabulary, words

PASSWORD = "password"
SECRET = "secret value"
TOKEN = "access token"
KEY = "API key"

# Endings rather than words, for the sake of PGPASSWORD, authtoken and the like.
_ENDINGS = (
    (
        PASSWORD,
        ("password", "passwd", "passphrase", "pwd", "storepass", "keypass", "requirepass", "sshpass"),
    ),
    (SECRET, ("secret", "secretkey")),
    (TOKEN, ("token",)),
    (KEY, ("apikey", "accesskey", "privatekey", "authkey", "appkey", "masterkey", "accountkey")),
)
# These hold a secret no more often than an id or a hash.
_VAGUE = vocabulary("key auth credential credentials creds")
# "pass" and "key" mean much else, and count only after one of these, or in an environment variable.
_OWNERS = vocabulary(
    "api access secret private signing encryption master auth account app application client license "
    "wifi subscription service admin shared session hmac jwt webhook aes db user root smtp mail ftp proxy"
)
# Keys and tokens that identify or order something.
_HARMLESS_BEFORE = vocabulary(
    "public pub publishable anon site cache primary foreign sort partition row object idempotency dedup "
    "routing gpg pgp host page next continuation cancellation cancel sync pagination lock fencing hashed "
    "eos bos pad unk sep cls mask start end stop"
)
# A name that goes on with one of these is about the secret.
_HARMLESS_AFTER = vocabulary(
    "file path dir name names id ids url uri endpoint ttl type kind length len size count limit expiry "
    "expiration timeout lifetime header prefix field env var ref arn version hash digest fingerprint sha "
    "checksum policy provider method mode algorithm format pattern regex command cmd alias class manager "
    "expires store identifier address commit rev hint label prompt error exception service domain host user "
    "encoder java py js ts go rs rb json yml yaml md txt"
)


def kind_of(name: str) -> str | None:
    """Return the kind of secret that `name` holds. A bare `key` or `pass` names none."""
    parts = words(name)
    for index in reversed(range(len(parts))):
        word, before = parts[index], parts[index - 1] if index else ""
        if word in _HARMLESS_AFTER:
            return None
        if kind := _kind_of_word(word, before, name.isupper() and " " not in name):
            return None if before in _HARMLESS_BEFORE and kind != PASSWORD else kind
    return None


def is_vague(name: str) -> bool:
    """Whether `name` may hold a secret without saying so: `key`, `auth`, `mapsKey`."""
    *rest, last = words(name) or [""]
    return last in _VAGUE and _HARMLESS_BEFORE.isdisjoint(rest) and "ssh" not in rest


def ends_with_keyword(name: str) -> bool:
    """Whether the word that names the secret comes last, which leaves no doubt: not `password_reset`."""
    return (
        name.lower()
        .rstrip("0123456789_")
        .endswith(("password", "passwd", "pass", "phrase", "pw", "pwd", "secret", "key", "token"))
    )


def _kind_of_word(word: str, before: str, in_environment: bool) -> str | None:
    if word == "pw":
        return PASSWORD
    if word in ("key", "pass"):
        if before in _OWNERS or (before and in_environment):
            return PASSWORD if word == "pass" else SECRET if before == "secret" else KEY
        return None
    if word in _VAGUE:
        return TOKEN if before and in_environment else None
    return next((kind for kind, endings in _ENDINGS if word.endswith(endings)), None)

import codecs
import os
import random

import pytest
from fake_secrets import HEX, fake_password, fake_private_key, fake_values, noise

from memory_skill.gate import dotenv
from memory_skill.gate.dotenv import secret_values
from memory_skill.gate.secrets import find, mask

PASSWORD = fake_password()
KEY = noise(random.Random(0), 32, HEX)
LINE = f"DB_PASSWORD={PASSWORD}\n"

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and modes")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "repo").mkdir()
    return tmp_path / "repo"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def values_of(root, content):
    write(root / ".env", content)
    return secret_values(root)


@pytest.mark.parametrize(
    "line",
    [
        "DB_PASSWORD={}",
        "export DB_PASSWORD={}",
        "  DB_PASSWORD = {}  ",
        'DB_PASSWORD="{}"',
        "DB_PASSWORD='{}' # rotated in May",
        "DB_PASSWORD={}\t# rotated in May",
        "DB_PASSWORD: {}",
        "db_password={}",
        "DB_PASSWORD_2={}",
        "# DB_PASSWORD={}",
        'BROKEN="no end\nDB_PASSWORD={}',
        'BROKEN="no end\nDB_PASSWORD="{}"',
        "it's not an assignment\nSMTP_PASS={}",
    ],
)
def test_a_value_is_read_however_the_line_is_written(root, line):
    assert values_of(root, f"MODE=production\n{line.format(PASSWORD)}\nPORT=5432") == {PASSWORD}


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (b"", "cp1252"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_the_file_is_read_however_it_was_saved(root, mark, encoding, newline):
    text = f"{LINE}# café\nAPI_KEY={KEY}\n".replace("\n", newline)
    assert values_of(root, mark + text.encode(encoding)) == {PASSWORD, KEY}


@pytest.mark.parametrize(
    "saved",
    [
        *(
            lambda text, name=name: text.encode(name)
            for name in ("cp1252", "utf-16-le", "utf-16-be", "utf-32")
        ),
        lambda text: b"# caf\xe9\n" + text.encode(),
        lambda text: b"DEBUG=1\n" + text.encode("utf-8-sig"),
        lambda text: b"DEBUG=1\r\n" + text.encode("utf-16-le"),
    ],
)
def test_a_value_beyond_ascii_is_known_in_any_encoding_that_a_store_may_have(root, saved):
    value = f"é{PASSWORD}ü"
    assert values_of(root, saved(f"DB_PASSWORD={value}\r\n")) == {value}


def test_settings_defaults_and_placeholders_are_not_secrets(root):
    settings = f"""
        NODE_ENV=production
        DEBUG=true
        PORT=5432
        DB_HOST=db1.eu-west-1.internal
        POSTGRES_PASSWORD=postgres
        CACHE_PASSWORD=sunshine
        DB_USER=shop2_dev
        DB_PASSWORD=shop2_dev
        DATABASE_URL=postgres://postgres:postgres@localhost:5432/shop
        AUTH_DOMAIN=shop2.auth.example
        AUTH_STRATEGY=oauth2
        TOKEN_TTL=86400000
        SECRET_NAME=shop-secrets-2024
        API_KEY=your-api-key-here
        SMTP_PASSWORD=${{MAIL_PASSWORD}}
        SIGNING_KEY=./keys/signing2.pem
        ADMIN_PASSWORD= # ask the team
        SECRET_KEY=changeme
        GIT_COMMIT={KEY}
    """
    assert values_of(root, settings) == set()


@pytest.mark.parametrize(
    "value",
    ["otter" + "42", "purple otter climbs ladders", "purple-otter-climbs", "zxqv" + "bnmk", "8402" + "7193"],
)
def test_a_password_of_any_shape_is_then_found_in_prose(root, value):
    known = values_of(root, f'ADMIN_PASSWORD="{value}"')
    assert find(f"Type {value} there.") == []
    assert mask(f"Type {value} there.", known) == "Type [redacted: value from a .env file] there."


def test_the_secret_part_of_a_value_counts_whatever_its_name(root):
    token = fake_values()["GitHub token"]
    content = f"DATABASE_URL=postgres://app:otter%40{KEY}@db/app\nBOT={token}"
    assert values_of(root, content) == {f"otter%40{KEY}", f"otter@{KEY}", token}


@pytest.mark.parametrize("line_break", ["\n", "\\n"])
def test_each_line_of_a_long_value_is_known(root, line_break):
    lines = fake_private_key().splitlines()
    known = values_of(root, f'PRIVATE_KEY="{line_break.join(lines)}"\n{LINE}')
    assert {PASSWORD, *lines[1:-2]} <= known
    assert find("PRIVATE KEY files begin with BEGIN", known) == []


@pytest.mark.parametrize("name", [".env.local", ".envrc", "prod.env", "api/.env", "apps/web/.env.production"])
def test_other_env_files_are_read(root, name):
    write(root / name, LINE)
    assert secret_values(root) == {PASSWORD}


@pytest.mark.parametrize(
    "name",
    [
        ".env.example",
        ".env.local.sample",
        "template.env",
        ".env.dist",
        "node_modules/a/.env",
        "a/b/c/.env",
        "env.py",
    ],
)
def test_templates_and_far_folders_are_not_read(root, name):
    write(root / name, LINE)
    assert secret_values(root) == set()


def test_the_root_is_read_however_crowded_it_is(root, monkeypatch):
    monkeypatch.setattr(dotenv, "MAX_NAMES_PER_FOLDER", 2)
    for number in range(100):
        (root / f"folder{number}").mkdir()
    assert values_of(root, LINE) == {PASSWORD}


def test_a_huge_file_is_read_only_so_far(root):
    assert values_of(root, LINE + "#\n" * dotenv.MAX_BYTES + f"API_KEY={KEY}") == {PASSWORD}


@posix_only
def test_links_are_followed_only_inside_the_root(root, tmp_path):
    write(tmp_path / "outside" / ".env", f"API_KEY={KEY}")
    write(root / "settings.txt", LINE)
    (root / ".env").symlink_to("settings.txt")
    (root / ".env.local").symlink_to(tmp_path / "outside" / ".env")
    (root / "linked").symlink_to(tmp_path / "outside")
    assert secret_values(root) == {PASSWORD}


@posix_only
def test_odd_files_neither_block_nor_raise(root):
    os.mkfifo(root / ".env")
    (root / ".env.folder").mkdir()
    (root / ".env.loop").symlink_to(".env.loop")
    (root / ".env.dangling").symlink_to("nothing")
    write(root / ".env.binary", random.Random(0).randbytes(5000))
    write(root / ".env.locked", "A=1")
    (root / ".env.locked").chmod(0)
    write(root / ".env.local", LINE)
    assert secret_values(root) == {PASSWORD}
    assert secret_values(root / "missing") == set()

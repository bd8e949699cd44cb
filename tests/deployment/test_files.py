import re
import tomllib
from pathlib import Path

import pytest
from dotenv import dotenv_values

from checkrein.api.identity.tokens import Tokens
from checkrein.config.schema import Config
from checkrein.errors import Refusal
from checkrein.shell.kafka.connection import OWN_TOPICS
from deploy.variables import TOKENS, complete

ROOT = Path(__file__).parents[2]


def test_the_secrets_of_compose_are_made_once_and_kept_private(tmp_path):
    (file := tmp_path / ".env").write_bytes(b"\xef\xbb\xbfSHOP_KEY=mine\r\nOPS_TOKEN=\r\nLLM_MODEL=small")
    assert "SHOP_KEY" not in complete(file)
    made = dotenv_values(file, encoding="utf-8-sig")
    assert (complete(file), made["SHOP_KEY"], made["LLM_MODEL"]) == ([], "mine", "small")
    assert file.stat().st_mode & 0o077 == 0
    needed = set(re.findall(r"\$\{(\w+):\?", (ROOT / "docker-compose.yml").read_text()))
    assert {name for name, value in made.items() if value} == needed | {"LLM_MODEL", *TOKENS}


async def test_a_digest_lets_its_token_in_and_is_no_token_itself(tmp_path):
    complete(file := tmp_path / ".env")
    file.write_text(file.read_text() + "MARIA_TOKEN=a-new-token\n")
    assert complete(file) == ["MARIA_TOKEN_DIGEST"]
    digest = dotenv_values(file)["MARIA_TOKEN_DIGEST"]
    tokens = Tokens(Config(principals={"maria": {"token": digest, "roles": ["approver"]}}), None)
    assert (await tokens.identify("Bearer a-new-token")).name == "maria"
    with pytest.raises(Refusal):
        await tokens.identify(f"Bearer {digest}")
    with pytest.raises(ValueError, match="64 hexadecimal digits"):
        Config(principals={"maria": {"token": digest[:-1], "roles": []}})


def test_half_a_key_pair_is_not_completed_with_a_stranger(tmp_path):
    (file := tmp_path / ".env").write_text("CHECKREIN_PERMIT_KEY=mine\n")
    with pytest.raises(ValueError, match="CHECKREIN_PERMIT_PUBLIC_KEY"):
        complete(file)


def test_the_image_holds_every_extra():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert f".[{','.join(sorted(extras))}]" in (ROOT / "deploy/Dockerfile").read_text()
    pinned = (ROOT / "requirements-dev.txt").read_text()
    assert [each for group in extras.values() for each in group if f"\n{each.partition('>')[0]}==" not in pinned] == []


def test_the_acls_name_every_topic():
    assert set(re.findall(r"checkrein\.[\w.-]+", (ROOT / "deploy/kafka/acls.sh").read_text())) >= OWN_TOPICS

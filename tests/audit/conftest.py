import uuid

import pytest

from checkrein.shell.postgres import Postgres
from checkrein.shell.sqlite import Sqlite
from tests.audit.books import Books


@pytest.fixture(params=["sqlite", "postgres"])
async def books(request, tmp_path):
    if request.param == "sqlite":
        database = Sqlite(tmp_path)
    else:
        database = Postgres(request.getfixturevalue("postgres").create_database(f"audit_{uuid.uuid4().hex}"))
    books = Books(database)
    await books.open()
    yield books
    await books.stop()
    await database.close()

import pytest

from checkrein.errors import InvalidInputError

PARAMETERS = {"type": "object", "properties": {"id": {}, "tags": {}}, "required": ["id"]}


@pytest.mark.parametrize(
    ("method", "target", "body"),
    [("GET", "/things/a%2Fb?v=1&tags=1&tags=2", b""), ("PUT", "/things/a%2Fb?v=1", b'{"tags":[1,2]}')],
)
async def test_an_http_tool_fills_its_url_and_sends_the_rest(project, service, method, target, body):
    project.define(it={"http": {"method": method, "url": "${API_URL}/things/{id}?v=1"}, "parameters": PARAMETERS})
    await project.call(id="a/b", tags=[1, 2])
    with pytest.raises(InvalidInputError, match="part of an address"):
        await project.call(id="..")
    assert [(each.method, each.target, each.body) for each in service.seen] == [(method, target, body)]

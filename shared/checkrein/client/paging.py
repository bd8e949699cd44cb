"""Walks a list page by page, for the `iter_` methods of both clients."""

from collections.abc import Callable, Iterator

from checkrein.client.wire import Operation
from checkrein.resources import Page


def pages[Item, **Given](
    listing: Callable[Given, Operation[Page[Item]]], *args: Given.args, **kwargs: Given.kwargs
) -> Iterator[Operation[list[Item]]]:
    """One operation for each page of a list. Perform each before taking the next."""

    def next_page() -> Operation[list[Item]]:
        page = yield from listing(*args, **kwargs)
        kwargs["after"] = page.next
        return page.items

    yield next_page()
    while kwargs["after"] is not None:
        yield next_page()

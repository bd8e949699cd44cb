"""Which handler answers each of the approval service's endpoints."""

from functools import partial

from checkrein.api import endpoints
from checkrein.api.routes import Handler
from checkrein.config.schema import Config
from checkrein.shell.loop import Shell
from checkrein_approval.handlers import approvals, inbox


def handlers(shell: Shell, config: Config) -> dict[endpoints.Endpoint, Handler]:
    return {
        endpoints.LIST_APPROVALS: partial(approvals.list_approvals, shell),
        endpoints.GET_ME: inbox.identify,
        endpoints.LIST_INBOX: partial(inbox.list_inbox, shell),
        endpoints.TREND_OF_APPROVALS: partial(inbox.trend_of_approvals, shell),
        endpoints.GET_APPROVAL: partial(approvals.get_approval, shell),
        endpoints.DECIDE: partial(approvals.decide, shell),
        endpoints.DECIDE_SIGNED: partial(approvals.decide_signed, shell, config),
    }

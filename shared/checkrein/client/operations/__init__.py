"""Everything a client can do, written once. An operation yields requests and is sent their answers."""

from checkrein.client.operations.approvals import *
from checkrein.client.operations.audit import *
from checkrein.client.operations.operating import *
from checkrein.client.operations.oversight import *
from checkrein.client.operations.runs import *

"""What callers see. The same objects travel over HTTP, on the public topics and through the SDK."""

from checkrein.resources.approvals import *
from checkrein.resources.audit import *
from checkrein.resources.common import *
from checkrein.resources.operating import *
from checkrein.resources.oversight import *
from checkrein.resources.privacy import *
from checkrein.resources.runs import *

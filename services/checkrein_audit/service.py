"""The audit service's state machine. A record is known by its run, stream and number, so a second copy adds nothing."""

from checkrein.messages import DeadLettered, Recorded
from checkrein.shell.service import Service
from checkrein.shell.step import Step, encode
from checkrein_audit import dead_letters
from checkrein_audit.tables import RECORDS, TABLES


class Audit(Service):
    tables = TABLES
    inbox = (Recorded, DeadLettered)

    def decide(self, step: Step, message: Recorded | DeadLettered | dead_letters.Redrive) -> object:
        match message:
            case Recorded():
                step.append(
                    RECORDS, message.subject.run_id, message.stream, message.number, message.time, encode(message)
                )
            case DeadLettered():
                dead_letters.keep(step, message)
            case dead_letters.Redrive():
                return dead_letters.redrive(step, message)
        return None

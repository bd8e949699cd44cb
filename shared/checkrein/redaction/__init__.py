"""Masks secrets and personal data in whatever leaves a service to be kept: records, logs, spans and dead letters."""

from checkrein.redaction.masks import MASK, is_masked
from checkrein.redaction.redactor import Redactor

__all__ = ["MASK", "Redactor", "is_masked"]

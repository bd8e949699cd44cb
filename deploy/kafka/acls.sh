#!/bin/sh
# The ACLs that Checkrein needs, for one Kafka user per service, and those of a business system outside it.
#
#   TRIGGERS="shop.returns" OUTSIDER=shop sh acls.sh --bootstrap-server HOST:PORT [--command-config FILE]
#
# kafka-acls.sh must be on the PATH. USER_PREFIX goes before each service's name. It is safe to run again.
set -eu
connection="$*"

allow() { kafka-acls.sh $connection --add "$@" >/dev/null; }
user() { echo "--allow-principal User:${USER_PREFIX:-checkrein-}$1"; }
topics() { for topic in "$@"; do echo "--topic $topic"; done; }

services="$(user planner) $(user executor) $(user approval) $(user audit)"
prefixed="--resource-pattern-type prefixed"

allow $services --operation Describe --operation Create $prefixed --topic checkrein.
allow $services --operation Write $prefixed --topic checkrein.inbox.

allow $(user planner) --operation Read $prefixed --group checkrein.planner.
allow $(user planner) --operation Read --group checkrein.inbox.planner $(topics checkrein.inbox.planner ${TRIGGERS:-})
allow $(user planner) --operation Write --topic checkrein.runs

allow $(user executor) --operation Read --group checkrein.inbox.executor --topic checkrein.inbox.executor
allow $(user executor) --operation Read --operation Write --topic checkrein.marks

allow $(user approval) --operation Read --group checkrein.inbox.approval --topic checkrein.inbox.approval \
  --group checkrein.approval.checkrein.decisions --topic checkrein.decisions
allow $(user approval) --operation Write --topic checkrein.approvals

allow $(user audit) --operation Read --group checkrein.inbox.audit --topic checkrein.inbox.audit
allow $(user audit) --operation Write $(topics checkrein.dead-letters checkrein.checkpoints)

if [ -n "${OUTSIDER:-}" ]; then
  outsider="--allow-principal User:$OUTSIDER"
  allow $outsider --operation Write $(topics checkrein.decisions ${TRIGGERS:-})
  allow $outsider --operation Read $(topics checkrein.runs checkrein.approvals checkrein.dead-letters checkrein.checkpoints)
  allow $outsider --operation Read $prefixed --group "$OUTSIDER"
fi

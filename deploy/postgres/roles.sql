-- A role and a schema for each service, so that none can read another's tables. Run it once with psql 15 or later, in
-- Checkrein's database, before the first start. The passwords come from the environment.

\set ON_ERROR_STOP on
\getenv planner PLANNER_DATABASE_PASSWORD
\getenv executor EXECUTOR_DATABASE_PASSWORD
\getenv approval APPROVAL_DATABASE_PASSWORD
\getenv audit AUDIT_DATABASE_PASSWORD

BEGIN;

-- It owns `payloads`, the one table that the services share.
CREATE ROLE checkrein_shared;
REVOKE ALL ON DATABASE :"DBNAME" FROM PUBLIC;
GRANT CONNECT ON DATABASE :"DBNAME" TO checkrein_shared;
GRANT USAGE, CREATE ON SCHEMA public TO checkrein_shared;

CREATE ROLE checkrein_planner LOGIN PASSWORD :'planner' IN ROLE checkrein_shared;
CREATE ROLE checkrein_executor LOGIN PASSWORD :'executor' IN ROLE checkrein_shared;
CREATE ROLE checkrein_approval LOGIN PASSWORD :'approval' IN ROLE checkrein_shared;
CREATE ROLE checkrein_audit LOGIN PASSWORD :'audit' IN ROLE checkrein_shared;

-- A managed server has no superuser, and its administrator may give a schema only to a role that it belongs to.
GRANT checkrein_planner, checkrein_executor, checkrein_approval, checkrein_audit TO CURRENT_USER;

-- A role's tables go into the schema of its own name.
CREATE SCHEMA AUTHORIZATION checkrein_planner;
CREATE SCHEMA AUTHORIZATION checkrein_executor;
CREATE SCHEMA AUTHORIZATION checkrein_approval;
CREATE SCHEMA AUTHORIZATION checkrein_audit;

COMMIT;

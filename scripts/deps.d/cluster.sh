# Temporal's development server. PostgreSQL comes with tools.sh.
have temporal || conda_install temporal temporal temporalio-cli

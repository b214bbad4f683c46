# /// script
# requires-python = ">=3.11"
# dependencies = ["soda-core==4.28.0", "soda-postgres==4.28.0", "psycopg[binary]"]
# ///
"""A Soda Core contract, on PostgreSQL.

    python check_soda_postgres.py DATA_SOURCE.yml CONTRACT.yml

Prints the non-zero failing counts.
"""

import json
import os
import sys

os.environ["SODA_CORE_TELEMETRY_ENABLED"] = "false"  # read on import

from soda_core.contracts import verify_contract_locally

outcome = verify_contract_locally(data_source_file_path=sys.argv[1], contract_file_path=sys.argv[2])
if outcome.has_errors:
    sys.exit(outcome.get_errors_str())
results = outcome.contract_verification_results[0].check_results
print(json.dumps({r.check.name: int(r.threshold_value or 1) for r in results if not r.is_passed}))

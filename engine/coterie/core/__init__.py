"""What every layer shares: tables, datasets, findings, jobs and errors."""

"""The sheets that this package writes, and so knows when it reads them back."""

PLAN_SHEET = "Plan"
SUMMARY_SHEET = "Summary"
SETTINGS_SHEET = "Settings"

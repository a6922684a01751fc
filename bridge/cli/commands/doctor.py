import typer

import bridge


def command() -> None:
    """Check SUMO, the libraries, the display, the cache and the maps. Exit 1 if runs cannot work."""
    findings = bridge.doctor()
    for subject, status, detail in findings:
        print(f"{status:<6}{subject:<14}{detail}")
    if any(finding.status == "fault" for finding in findings):
        raise typer.Exit(1)

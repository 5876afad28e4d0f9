"""From the scans of an exam, whatever their format, to the DCE series: join, choose, assemble."""

"""What the terminal, the web page and the plots share: units, wording, and the recent past of a run."""

"""Tables, figures and the HTML page, for runs, evaluations, sweeps and studies alike."""

"""Shape priors: the population's, and the patient's own."""

//! The pages of a ledger, rendered on the server: the overview, the review queue and the rollout.

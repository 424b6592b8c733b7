//! Recorded calls: review, replay, drift and rollout status.

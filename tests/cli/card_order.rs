//! Nothing closes by accident, and order comes from the transcript.

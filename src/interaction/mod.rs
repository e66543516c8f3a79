//! Questions that an agent asks, and their answers.

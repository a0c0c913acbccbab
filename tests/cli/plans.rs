//! What-ifs, fixes and risks.

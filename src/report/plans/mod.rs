//! The wording of what-ifs, fixes and risks.

//! The one part of a what-if step that takes I/O.

use std::path::Path;
use std::sync::Arc;

use crate::simulation::Step;
use crate::source::files;

/// Reads the file that an `apply` names. Other steps are complete as they are.
pub fn read_manifests_into(step: &mut Step) -> Result<(), files::Error> {
    if let Step::Apply(apply) = step {
        apply.manifests = Arc::new(files::read_manifests(Path::new(&apply.path), apply.namespace.as_ref())?);
    }
    Ok(())
}

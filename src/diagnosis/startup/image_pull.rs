//! An image can't be pulled.

use super::rule::{Placed, StartupRule, placed_but};
use crate::model::{Text, Unfinished};
use crate::words::{Wording, quote};

const GISTS: [(&str, &str); 12] = [
    ("toomanyrequests", "image pull rate-limited"),
    ("too many requests", "image pull rate-limited"),
    ("access denied", "image missing or denied"),
    ("unauthorized", "image pull denied"),
    ("forbidden", "image pull denied"),
    ("auth credentials", "image pull denied"),
    ("no match for platform", "no image for this platform"),
    ("manifest unknown", "image not found"),
    ("not found", "image not found"),
    ("x509", "registry not trusted"),
    ("dial tcp", "registry unreachable"),
    ("no space left", "no disk space for image"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct ImagePull {
    image: Text,
    container: Unfinished,
}

impl StartupRule for ImagePull {
    fn code(&self) -> &'static str {
        "image-pull"
    }

    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let container = placed.troubled_container()?;
        if !container.reason.contains("Image") && container.reason != "RegistryUnavailable" {
            return None;
        }
        let spec = placed.pod.spec.all_containers().find(|spec| spec.name == container.container)?;
        Some(Self { image: spec.image.clone(), container: container.clone() })
    }

    fn words(&self, node: &str) -> Wording {
        let Self { image, container } = self;

        let Unfinished { container: name, reason, message, .. } = container;
        let gist = quote::meaning(message, &GISTS).unwrap_or("can't pull image");
        // The kubelet's preamble only repeats the image.
        let why = message.strip_prefix(&format!("Back-off pulling image \"{image}\"")).unwrap_or(message);
        placed_but(
            node,
            format!("{gist}: {}", image.rsplit('/').next().unwrap_or(image)),
            &format!("container {name} can't pull {image} ({reason})"),
            why.trim_start_matches([':', ' ']).trim_start_matches("ErrImagePull: "),
        )
    }
}

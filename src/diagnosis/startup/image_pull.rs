//! An image can't be pulled.

use super::rule::{Placed, StartupRule, placed_but};
use crate::diagnosis::entry::{Entry, Signs, classify, entries};
use crate::diagnosis::rule::{Inquiry, Rule};
use crate::fixes::NextStep;
use crate::model::{OS_LABEL, Text, Unfinished};
use crate::simulation::{Edit, LabelChange};
use crate::words::{Wording, quote};

entries! {
    INVALID = "image-name-invalid",
        "An image's name is not a valid reference",
        "Correct the image name {image|in the template}: look for capitals, a scheme, an empty tag or a variable \
         that wasn't filled in";
    NEVER = "image-never-pulled",
        "An image is not on the node, and imagePullPolicy is Never",
        "Load {image|the image} into the container runtime of {node|the node}, or set imagePullPolicy to \
         IfNotPresent";
    RATE_LIMIT = "image-rate-limited",
        "The registry limits the rate of pulls",
        "Log in to the registry with an imagePullSecret to raise its rate limit, or pull {image|the image} from a \
         mirror";
    SECRET = "image-pull-secret-missing",
        "A pull is denied, and a pull Secret that the pod names doesn't exist",
        "Create the pull Secret {secret|that the pod names} in {namespace|the pod's namespace}, or correct its name \
         in the imagePullSecrets of the template or the ServiceAccount";
    DENIED = "image-pull-denied",
        "The registry denies the pull, as some do for a repository that doesn't exist",
        "Check the spelling of {image|the image}, then give the pod an imagePullSecret for that registry in \
         {namespace|its namespace}, or the nodes' identity the right to pull";
    PLATFORM = "image-wrong-platform",
        "An image is not built for its node's platform",
        "Build {image|the image} for {platform|the node's platform} too, or keep the pod on nodes of its own with a \
         kubernetes.io/arch or kubernetes.io/os selector";
    FORMAT = "image-format-unsupported",
        "An image is in a format that the runtime no longer reads",
        "Use a newer tag of {image|the image}, or build and push it again with current tools";
    NOT_FOUND = "image-not-found",
        "The registry has no such image or tag",
        "Correct the image's name or tag, or push {image|it}";
    UNTRUSTED = "registry-untrusted",
        "The node doesn't trust the registry's certificate, or the registry speaks plain HTTP",
        "Give the container runtime on the nodes the CA certificate of the registry of {image|the image}, or list \
         that registry as insecure";
    DISK = "image-no-space",
        "The node has no disk space for an image",
        "Free disk space on {node|the node} by pruning unused images, or give it a larger disk";
    UNREACHABLE = "registry-unreachable",
        "The node can't reach the registry, or not in time",
        "Open the way from {node|the node} to the registry of {image|the image}: check its DNS, proxy, NAT and \
         firewall. Or use a mirror that it can reach";
    FAILED = "image-pull",
        "An image can't be pulled, and the kubelet doesn't say why, or says something else",
        "Check that {image|the image} exists and may be pulled, with crictl pull on {node|the node}";
}

const SIGNS: &Signs = &[
    (&["invalidimagename", "invalid reference format"], &INVALID, "invalid image name"),
    (&["errimageneverpull"], &NEVER, "image not on its node, and never pulled"),
    (&["toomanyrequests", "too many requests", "rate limit", "qps exceeded"], &RATE_LIMIT, "image pull rate-limited"),
    (&["no match for platform", "no matching manifest", "no image found in"], &PLATFORM, "no image for this platform"),
    (&["schema 1", "schema1", "prettyjws"], &FORMAT, "image format too old"),
    (&["x509", "http response to https"], &UNTRUSTED, "registry not trusted"),
    (&["no space left"], &DISK, "no disk space for image"),
    (&["access denied", "requested access"], &DENIED, "image missing or denied"),
    (
        &["unauthorized", "forbidden", "auth credentials", "authentication", "authorization", "denied"],
        &DENIED,
        "image pull denied",
    ),
    (&["manifest unknown", "not found", "notfound"], &NOT_FOUND, "image not found"),
    (
        &[
            "dial tcp",
            "timeout",
            "deadline",
            "no such host",
            "connection re",
            "context canceled",
            "registryunavailable",
        ],
        &UNREACHABLE,
        "registry unreachable",
    ),
];

#[derive(Clone, Debug, PartialEq)]
pub struct ImagePull {
    image: Text,
    container: Unfinished,
    /// The runtime's error.
    why: Text,
    /// The pull Secrets that the kubelet couldn't get.
    missing_secrets: Option<Text>,
    /// That of the node, such as `linux/arm64`.
    platform: String,
}

impl ImagePull {
    fn sort(&self) -> (&'static Entry, &'static str) {
        // An image's own name may have any word in it.
        let said = format!("{} {}", self.container.reason, self.why.replace(self.image.as_str(), ""));
        match classify(&said, SIGNS).unwrap_or((&FAILED, "can't pull image")) {
            (entry, _) if self.missing_secrets.is_some() && [DENIED, FAILED].contains(entry) => {
                (&SECRET, "its pull Secret is missing")
            }
            sort => sort,
        }
    }
}

impl Rule for ImagePull {
    fn entry(&self) -> &'static Entry {
        self.sort().0
    }

    fn next_steps(&self, inquiry: &Inquiry<'_>) -> Vec<NextStep> {
        let node = inquiry.pod.and_then(|pod| pod.node.clone()).unwrap_or_default();
        if *self.entry() == PLATFORM && self.platform.starts_with("windows") {
            let step = NextStep::new(
                "Keep it on Linux nodes, with the nodeSelector kubernetes.io/os=linux",
                inquiry.describe(),
            );
            return vec![
                inquiry.by_edit(step, Edit::Select(vec![LabelChange::set(&OS_LABEL.into(), &"linux".into())])),
            ];
        }
        vec![self.entry().step(
            inquiry.describe(),
            &[
                ("image", &self.image),
                ("node", &node),
                ("platform", &self.platform),
                ("secret", &self.missing_secrets.clone().unwrap_or_default()),
                ("namespace", &format!("namespace {}", inquiry.object.namespace)),
            ],
        )]
    }

    fn shared_cause(&self) -> Option<String> {
        let (entry, gist) = self.sort();
        let registry = self.image.split_once('/').map(|(host, _)| host).filter(|host| host.contains(['.', ':']));
        let of_registry = [RATE_LIMIT, UNTRUSTED, UNREACHABLE].contains(entry);
        Some(format!("{gist}: {}", if of_registry { registry.unwrap_or("the default registry") } else { &self.image }))
    }
}

impl StartupRule for ImagePull {
    fn recognise(placed: &Placed<'_>) -> Option<Self> {
        let container = placed.pod.troubled_container()?;
        if !container.reason.contains("Image") && container.reason != "RegistryUnavailable" {
            return None;
        }
        let image = placed.pod.spec.container(&container.container)?.image.clone();
        // The kubelet's preambles only repeat the image. While it backs off, only an event may have the error.
        let [backing_off, failed] =
            ["Back-off pulling", "Failed to pull"].map(|start| format!("{start} image \"{image}\""));
        let rest = |message: &str, start: &str| {
            let rest = message.strip_prefix(start).unwrap_or(message).trim_start_matches([':', ' ']);
            Text::new(rest.trim_start_matches("ErrImagePull: "))
        };
        let of_event = || placed.last_event_saying("Failed", &failed).map(|message| rest(&message, &failed));
        let why = rest(&container.message, &backing_off).non_empty().cloned().or_else(of_event).unwrap_or_default();
        let secrets = placed.last_event(&["FailedToRetrieveImagePullSecret"]);
        let missing_secrets = secrets.and_then(|message| quote::between(&message, "(", ")").map(Text::new));
        Some(Self { image, container: container.clone(), why, missing_secrets, platform: placed.platform() })
    }

    fn words(&self, node: &str) -> Wording {
        let Self { image, container: Unfinished { container: name, reason, .. }, why, missing_secrets, platform } =
            self;
        placed_but(
            node,
            format!("{}: {}", self.sort().1, image.rsplit('/').next().unwrap_or(image)),
            &format!("container {name} can't pull {image} ({reason})"),
            why,
        )
        .then_some((*self.entry() == PLATFORM && !platform.is_empty()).then(|| format!("That node is {platform}.")))
        .then_some(
            missing_secrets.as_ref().map(|names| format!("The kubelet says that its pull Secret {names} is missing.")),
        )
    }
}

//! What the names of files say, in the folders that `cluster-info dump`, support bundles and must-gather write.

use crate::model::Kind;

const EXTENSIONS: [&str; 5] = ["json", "yaml", "yml", "jsonl", "ndjson"];
/// Folders that are large and hold no kind that unpend reads, or that hold logs, which can look like objects.
const PASSED_OVER: [&str; 6] = [
    "cluster-resources/pods/logs/",
    "custom-resources/",
    "auth-cani-list/",
    "apiextensions.k8s.io/",
    "audit_logs/",
    "__MACOSX/",
];
/// A support bundle's names for kinds, where they aren't the API's plural.
const BUNDLE_NAMES: [(&str, Kind); 3] = [("pvs", Kind::Pv), ("pvcs", Kind::Pvc), ("resourcequota", Kind::Quota)];

/// For a path inside a folder or archive.
pub fn may_hold_objects(path: &str) -> bool {
    let is_hidden = path.split('/').any(|part| part.starts_with('.') && !matches!(part, "." | ".."));
    let Some((stem, extension)) = path.trim_end_matches(".gz").rsplit_once('.') else { return false };
    let lists_errors = stem.ends_with("-errors") && path.contains("cluster-resources/");
    let is_inside = |folder: &&str| path.starts_with(folder) || path.contains(&format!("/{folder}"));
    let is_passed_over = is_hidden || lists_errors || PASSED_OVER.iter().any(is_inside);
    !is_passed_over && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The kind of the objects in a file that doesn't state it, as older support bundles don't.
pub fn kind_by_name(path: &str) -> Option<Kind> {
    let own_name = || path.rsplit('/').next().unwrap_or(path);
    let name = path.rsplit_once("cluster-resources/").map_or_else(own_name, |(_, inside)| inside);
    let name = name.split(['/', '.']).next()?.replace('-', "");
    let by_plural = Kind::typed().find(|kind| kind.api().plural == name);
    by_plural.or_else(|| BUNDLE_NAMES.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind))
}

/// The kind after which a file's folder is named, or the one above that, as in OpenShift's Insights archives.
pub fn kind_by_folder(path: &str) -> Option<Kind> {
    let is_named =
        |kind: &Kind, folder: &str| folder == kind.api().plural || folder.eq_ignore_ascii_case(kind.api().kind);
    path.rsplit('/').skip(1).take(2).find_map(|folder| Kind::typed().find(|kind| is_named(kind, folder)))
}

pub fn is_in_must_gather(path: &str) -> bool {
    path.contains("cluster-scoped-resources/")
}

pub fn is_in_cluster_info_dump(path: &str) -> bool {
    path.contains("/replication-controllers.")
}

pub fn namespace_of_bundled_pods(path: &str) -> Option<&str> {
    path.rsplit_once("cluster-resources/pods/")?.1.strip_suffix(".json")
}

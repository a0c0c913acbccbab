//! The layers of `docs/architecture.md`, held against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Attribute, ItemMod, ItemUse, UseTree};

/// A module's path below the crate's root.
type Module = Vec<String>;

fn root() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Every file of the product, without those that hold only tests.
fn sources() -> BTreeMap<Module, String> {
    let src = root().join("src");
    let mut all = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&src).into_iter().flatten() {
        let path = entry.path().strip_prefix(&src).unwrap_or(entry.path()).to_string_lossy().into_owned();
        let Some(stem) = path.strip_suffix(".rs") else { continue };
        let module: Module = stem.split('/').filter(|part| *part != "mod").map(str::to_owned).collect();
        if !module.iter().any(|part| ["tests", "testing", "lib", "main"].contains(&part.as_str())) {
            let text = read(entry.path());
            all.insert(module, text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default().to_owned());
        }
    }
    all
}

/// The paths that a file imports or spells out.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident("cfg"))
}

impl Paths {
    fn add_tree(&mut self, mut prefix: Vec<String>, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                self.add_tree(prefix, &path.tree);
            }
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(prefix.clone(), tree)),
            UseTree::Name(name) => self.0.push([prefix, vec![name.ident.to_string()]].concat()),
            UseTree::Rename(name) => self.0.push([prefix, vec![name.ident.to_string()]].concat()),
            UseTree::Glob(_) => self.0.push(prefix),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        if !is_for_tests(&item.attrs) {
            self.add_tree(Vec::new(), &item.tree);
        }
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        if !is_for_tests(&item.attrs) {
            visit::visit_item_mod(self, item);
        }
    }

    /// `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

fn parse(text: &str) -> syn::File {
    syn::parse_file(text).unwrap_or_else(|error| panic!("{error}"))
}

fn paths_in(text: &str) -> Vec<Vec<String>> {
    let mut paths = Paths::default();
    paths.visit_file(&parse(text));
    paths.0
}

/// Each file with the deepest module of each path by which it reaches into the crate.
fn imports(sources: &BTreeMap<Module, String>) -> Vec<(Module, Module)> {
    let mut all = BTreeSet::new();
    for (module, text) in sources {
        for path in paths_in(text) {
            let supers = path.iter().take_while(|part| *part == "super").count();
            let mut target = match path[0].as_str() {
                "crate" => path[1..].to_vec(),
                "super" => [&module[..module.len() - supers], &path[supers..]].concat(),
                _ => continue,
            };
            while !target.is_empty() && !sources.contains_key(&target) {
                target.pop();
            }
            all.insert((module.clone(), target));
        }
    }
    all.into_iter().collect()
}

/// From the top, as the table in the document lists them.
fn layers() -> Vec<String> {
    let document = read(&root().join("docs/architecture.md"));
    let table = document.split("\n## ").next().unwrap_or_default();
    table.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once('`')?.0.to_owned())).collect()
}

#[test]
fn each_layer_imports_only_from_those_below_it() {
    let (sources, layers) = (sources(), layers());
    let height = |module: &Module| layers.iter().rev().position(|layer| Some(layer) == module.first());
    let unlisted: Vec<_> = sources.keys().filter(|module| height(module).is_none()).collect();
    assert!(unlisted.is_empty(), "not in docs/architecture.md: {unlisted:?}");
    let upward: Vec<_> = imports(&sources).into_iter().filter(|(from, to)| height(to) > height(from)).collect();
    assert!(upward.is_empty(), "{upward:?}");
}

/// A folder's `mod.rs` is above its files, and among siblings a folder counts as one.
#[test]
fn no_imports_form_a_cycle() {
    let mut edges = BTreeSet::new();
    let mut faults = Vec::new();
    for (from, to) in imports(&sources()) {
        let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        if shared == to.len() && from != to {
            faults.push(format!("{} imports from {}, which holds it", from.join("/"), to.join("/")));
        } else if shared < from.len() {
            edges.insert((from[..=shared].join("/"), to[..=shared].join("/")));
        }
    }
    // What is left once every module that nothing imports, or that imports nothing, is gone lies on a cycle.
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| before.iter().any(|edge| edge.1 == *from) && before.iter().any(|edge| edge.0 == *to));
        if edges == before {
            break;
        }
    }
    faults.extend(edges.iter().map(|(from, to)| format!("{from} imports {to}")));
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn the_core_has_no_io_clock_or_randomness_and_each_library_keeps_to_its_layers() {
    let layers = layers();
    let core: Vec<&str> = layers.iter().map(String::as_str).skip_while(|layer| *layer != "views").collect();
    let impure = ["fs", "io", "net", "env", "process", "Instant", "SystemTime", "fastrand"];
    let confined: [(&[&str], &[&str]); 3] = [
        (&["hyper_util", "tokio"], &["source"]),
        (&["rustix", "signal_hook"], &["platform"]),
        (&["ratatui"], &["tui", "config", "bench"]),
    ];
    let mut faults = BTreeSet::new();
    for (module, text) in sources() {
        let layer = module[0].as_str();
        for path in paths_in(&text) {
            let is_impure = path.ends_with(&["Utc".into(), "now".into()])
                || (["std", "fastrand"].contains(&path[0].as_str())
                    && path.iter().any(|part| impure.contains(&part.as_str())));
            let strays =
                confined.iter().any(|(crates, homes)| crates.contains(&path[0].as_str()) && !homes.contains(&layer));
            if strays || (is_impure && core.contains(&layer)) {
                faults.insert(format!("{}: {}", module.join("/"), path.join("::")));
            }
        }
    }
    assert!(core.contains(&"model") && faults.is_empty(), "{faults:?}");
}

#[test]
fn add_ons_are_named_only_in_their_own_layer() {
    let names = ["karpenter", "kueue", "volcano", "clusterautoscaler", "cluster-autoscaler", "cluster autoscaler"];
    let is_theirs = |module: &Module| {
        module[0] == "addons" || module.get(1).is_some_and(|part| module[0] == "model" && part.starts_with("custom"))
    };
    let mut faults = Vec::new();
    for (module, text) in sources().into_iter().filter(|(module, _)| !is_theirs(module)) {
        let text = text.to_lowercase();
        faults.extend(names.iter().filter(|name| text.contains(*name)).map(|name| (module.join("/"), *name)));
    }
    assert!(faults.is_empty(), "{faults:?}");
}

//! The folders that are wholly ours: one for each skill and for a screen's module, or one for the
//! plugin.

use std::path::{Path, PathBuf};

use serde_json::json;
use walkdir::{DirEntry, WalkDir};

use super::edit::{self, Editor};
use super::plan::{self, Plan};
use super::program::Program;
use super::target::Target;
use crate::environment::APP;
use crate::error::Result;
use crate::host::setup::{Approvals, Embedded, Plugin, Scope};
use crate::project::git::IGNORE_FILE;

/// A file that holds these words is ours to replace and to remove.
const MARK: &str = "Written by `ledger install`";
/// Holds the mark of the plugin's folder.
const PLUGIN_NOTICE: &str = "INSTALLED.txt";

const SKILLS: &str = "skills/";

pub struct Folder {
    pub path: PathBuf,
    /// The first holds the mark. It is written first and removed last, so a killed run can go on.
    files: Vec<(String, String)>,
    is_plugin: bool,
}

/// Whose a folder is.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Nobody,
    Us { local: bool },
    Other,
}

impl Folder {
    /// Those of an install without the plugin.
    pub fn plain(target: &Target, program: &Program) -> Vec<Self> {
        Self::skills(target, program)
            .into_iter()
            .chain(Self::screen(target))
            .collect()
    }

    fn screen(target: &Target) -> Option<Self> {
        let module = target.host.setup().screen.as_ref()?;
        let (name, file_name) = module.path.split_once('/')?;
        Some(Self {
            path: target.places.settings.with_file_name(name),
            files: vec![(
                file_name.to_owned(),
                format!("{}\n// {MARK}.\n", module.text),
            )],
            is_plugin: false,
        })
    }

    /// The host's folder for rules, of which only one file is ours.
    pub fn approvals(target: &Target) -> Option<Self> {
        let Some(Approvals::File(file)) = &target.host.setup().approvals else {
            return None;
        };
        let (name, file_name) = file.path.split_once('/')?;
        Some(Self {
            path: target.places.settings.with_file_name(name),
            files: vec![(file_name.to_owned(), format!("{}\n# {MARK}.\n", file.text))],
            is_plugin: false,
        })
    }

    fn skills(target: &Target, program: &Program) -> Vec<Self> {
        let skill = |file: &Embedded| {
            let (name, file_name) = file.path.strip_prefix(SKILLS)?.split_once('/')?;
            let text = skill_text(file.text, &target.writer(program).typed());
            let text =
                format!("{text}\n<!-- {MARK}. Delete this line to keep your own changes. -->\n");
            let files = vec![(file_name.to_owned(), text)];
            Some(Self {
                path: target.places.skills.join(name),
                files,
                is_plugin: false,
            })
        };
        target.host.setup().files.iter().filter_map(skill).collect()
    }

    /// The plugin's folder, if it is ours and was written for this scope.
    pub fn installed_plugin(target: &Target) -> Option<Self> {
        let ours = Owner::Us {
            local: target.scope == Scope::Local,
        };
        let folder = Self::empty_plugin(target);
        (folder.owner() == ours).then_some(folder)
    }

    fn empty_plugin(target: &Target) -> Self {
        let notice = format!("{MARK}. `ledger uninstall` removes this whole folder.\n");
        Self {
            path: target.plugin_folder(),
            files: vec![(PLUGIN_NOTICE.to_owned(), notice)],
            is_plugin: true,
        }
    }

    pub fn plugin(target: &Target, plugin: &Plugin, program: &Program) -> Self {
        let mut folder = Self::empty_plugin(target);
        let mut embedded = Vec::from_iter(target.host.setup().files);
        // The client loads the folder once it has a manifest.
        embedded.sort_by_key(|file| file.path == plugin.manifest);
        folder.files.extend(embedded.iter().map(|file| {
            (
                file.path.to_owned(),
                plugin_text(file, target, plugin, program),
            )
        }));
        folder
    }

    pub fn owner(&self) -> Owner {
        let marked = self.path.join(&self.files[0].0);
        let files = files_below(&self.path);
        // A repository could ship our mark beside a link to any file of the person's.
        if is_marked(&marked) && !files.iter().any(|file| file.is_symlink()) {
            Owner::Us {
                local: is_marked(&self.path.join(IGNORE_FILE)),
            }
        } else if self.path.is_symlink()
            || self.path.is_file()
            || files.iter().any(|file| *file != plan::draft_of(&marked))
        {
            Owner::Other
        } else {
            Owner::Nobody
        }
    }

    pub fn write(&self, scope: Scope, plan: &mut Plan) -> Result<()> {
        for (name, text) in &self.files {
            plan.put(&self.path.join(name), Some(text), false)?;
        }
        let ignore = self.path.join(IGNORE_FILE);
        if scope == Scope::Local && !ignore.exists() {
            plan.put(&ignore, Some(&format!("# {MARK}.\n*\n")), false)?;
        } else if scope != Scope::Local && is_marked(&ignore) {
            plan.put(&ignore, None, false)?;
        }
        // The plugin's folder is all ours, and holds only the skills that we ship.
        let retired = files_below(&self.path.join(SKILLS))
            .into_iter()
            .filter(|file| {
                let is_current = |(name, _): &(String, _)| {
                    [self.path.join(name), plan::draft_of(&self.path.join(name))].contains(file)
                };
                self.is_plugin && !self.files.iter().any(is_current)
            });
        self.delete(retired, plan)
    }

    pub fn remove(&self, plan: &mut Plan) -> Result<()> {
        let marked = self.path.join(&self.files[0].0);
        let is_ours =
            |file: &PathBuf| self.is_plugin || is_marked(file) || *file == plan::draft_of(&marked);
        let mut files = Vec::from_iter(files_below(&self.path).into_iter().filter(is_ours));
        files.sort_by_key(|file| *file == marked);
        plan.prune.push(self.path.clone());
        self.delete(files.into_iter(), plan)
    }

    fn delete(&self, files: impl Iterator<Item = PathBuf>, plan: &mut Plan) -> Result<()> {
        for file in files {
            let folders = file
                .ancestors()
                .skip(1)
                .take_while(|folder| *folder != self.path);
            plan.prune.extend(folders.map(Path::to_owned));
            plan.put(&file, None, false)?;
        }
        Ok(())
    }
}

fn is_marked(file: &Path) -> bool {
    plan::read_text(file).is_ok_and(|text| text.is_some_and(|text| text.contains(MARK)))
}

/// Links are listed and never followed.
fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).min_depth(1).into_iter().flatten();
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(DirEntry::into_path)
        .collect()
}

/// A skill whose commands, and the permissions for them, start with `typed`.
fn skill_text(text: &str, typed: &str) -> String {
    if typed == APP {
        return text.to_owned();
    }
    let line = |line: &str| {
        let line = line.replace(&format!("`{APP} "), &format!("`{typed} "));
        match line.strip_prefix("allowed-tools: ") {
            // As a quoted list, since a path can hold what YAML reads as syntax.
            Some(tools) => {
                let tools = tools
                    .split(", ")
                    .map(|tool| tool.replace(&format!("({APP} "), &format!("({typed} ")));
                format!("allowed-tools: {}\n", json!(Vec::from_iter(tools)))
            }
            None => line + "\n",
        }
    };
    text.lines().map(line).collect()
}

/// A file of the plugin, changed to run `program` wherever it runs `context-ledger`.
fn plugin_text(file: &Embedded, target: &Target, plugin: &Plugin, program: &Program) -> String {
    let writer = target.writer(program);
    let edited = match file.path {
        path if path == plugin.hooks => Editor {
            entries: vec![target.hooks(program, "plugin")],
            comments: false,
        }
        .add(file.text),
        path if path == plugin.servers => edit::set(
            file.text,
            plugin.server_keys,
            &json!(writer.launch(&target.server_args())),
        ),
        // A committed module must also run for teammates.
        path if path == plugin.module && !(program.on_path && target.scope == Scope::Project) => {
            Ok(file.text.replace(
                &format!("const BINARY = '{APP}'"),
                &format!("const BINARY = {}", json!(program.path)),
            ))
        }
        path if path.starts_with(SKILLS) => Ok(skill_text(file.text, &writer.typed())),
        _ => Ok(file.text.to_owned()),
    };
    edited.expect("a test installs the embedded plugin")
}

//! One install or uninstall, from the plan to the report.

use std::fs::File;
use std::path::Path;

use super::backups::Records;
use super::edit::{Entry, Holder};
use super::folders::{Folder, Owner};
use super::plan::{self, Plan};
use super::program::Program;
use super::report::{Action, FileChange, Report};
use super::target::{Document, Parts, Target, refusal};
use super::{Request, self_check};
use crate::environment::{APP, Environment};
use crate::error::{Error, Result};
use crate::host::setup::Scope;

pub struct Job<'a> {
    request: &'a Request<'a>,
    target: Target<'a>,
    program: Program,
    records: Records,
    plan: Plan,
    report: Report,
    _turn: Option<File>,
}

impl<'a> Job<'a> {
    pub fn new(request: &'a Request, env: &'a Environment) -> Result<Self> {
        let setup = request.host.setup();
        let traits = request.host.profile();
        let lacks =
            |what: &str, hint| Error::invalid(format!("{} has no {what}", traits.title), hint);
        if request.plugin && setup.plugin.is_none() {
            return Err(lacks("plugin of ours", "Leave out --plugin."));
        }

        let records = Records::new(env)?;
        let target =
            Target::new(request.host, request.scope, request.root, env).ok_or_else(|| {
                lacks(
                    &format!("{} settings", request.scope),
                    "Leave out --local, or use --global.",
                )
            })?;
        if request.status_line && !target.has_status_line() {
            return Err(
                if Target::all(request.host, request.root, env).any(|other| other.has_status_line())
                {
                    lacks(
                        "status line for one project",
                        "Add --global, or leave out --statusline.",
                    )
                } else {
                    lacks("status line that runs a command", "Leave out --statusline.")
                },
            );
        }
        let mut report = Report::new(traits.name, target.scope, request);
        if target.scope != request.scope {
            report.notes.push(
                "This is your home directory, so its settings hold for all your projects."
                    .to_owned(),
            );
        }
        // Installs take turns. Locking a folder leaves no file behind; where the system refuses,
        // each write still checks that its file is as it was read.
        let turn = env
            .home
            .as_ref()
            .and_then(|home| File::open(home).ok())
            .filter(|home| home.lock().is_ok());
        Ok(Self {
            request,
            target,
            program: Program::find(env)?,
            records,
            plan: Plan::default(),
            report,
            _turn: turn,
        })
    }

    pub fn install(mut self) -> Result<Report> {
        let setup = self.target.host.setup();
        let plugin = if self.request.plugin {
            setup.plugin.as_ref()
        } else {
            None
        };
        self.records
            .mark_new(&self.target.places.skills, &mut self.plan)?;
        let parts = Parts {
            plain: plugin.is_none(),
            status_line: self.wants_status_line(),
            approvals: self.request.approves,
            left_behind: false,
        };
        for document in self.target.documents(&self.program, parts) {
            self.add_entries(&document)?;
        }
        let (folders, hooks_file) = match plugin {
            Some(plugin) => (
                vec![Folder::plugin(&self.target, plugin, &self.program)],
                self.target.plugin_folder().join(plugin.hooks),
            ),
            None => (
                Folder::plain(&self.target, &self.program),
                self.target.places.settings.clone(),
            ),
        };
        for folder in &folders {
            self.add_folder(folder)?;
        }
        if let Some(folder) = Folder::approvals(&self.target).filter(|_| parts.approvals) {
            let planned = self.plan.changes.len();
            folder.write(self.target.scope, &mut self.plan)?;
            if self.plan.changes.len() > planned {
                self.tell(&folder.path, Action::Changed, None);
            }
        }
        self.report.notes.extend(
            self.target
                .switched_off()
                .map(|cause| format!("{cause}. Remove that setting.")),
        );
        if setup.root_only.contains(&self.target.scope) {
            self.report.notes.push(format!(
        "{} reads these hooks only when it starts in the project's root, and in another worktree \
         only once they are committed. {} reaches subfolders and worktrees too.",
        self.target.host.profile().title,
        self.target.wider_flags(),
    ));
        }
        let notes = setup
            .notes
            .iter()
            .filter(|(scopes, _)| scopes.contains(&self.target.scope));
        self.report
            .notes
            .extend(notes.map(|(_, note)| note.to_string()));
        if !self.request.dry_run {
            super::kept_copy::keep(self.target.env)?;
            let passed = self
                .plan
                .apply(|| self_check::run(&self.target, &hooks_file, &self.program))?;
            self.report.checks = passed.checks;
            self.report.notes.extend(passed.missing_shell.map(|shell| {
                format!(
                    "The hooks need {shell}, which is not on this machine. The self-check ran \
                     the program without it."
                )
            }));
        }
        Ok(self.report)
    }

    pub fn uninstall(mut self) -> Result<Report> {
        let setup = self.target.host.setup();
        let plain = !self.request.plugin;
        let is_last = plain || !self.target.has_plain_hooks();
        let parts = Parts {
            plain,
            status_line: is_last,
            // Only `setup` writes them.
            approvals: is_last && self.target.scope == Scope::User,
            left_behind: plain,
        };
        let documents = self.target.documents(&self.program, parts);
        for document in &documents {
            self.remove_entries(document)?;
        }
        let mut folders = Vec::from_iter(Folder::installed_plugin(&self.target));
        folders.extend(Folder::approvals(&self.target).filter(|_| parts.approvals));
        let shared = self
            .target
            .others()
            .any(|it| it.places.skills == self.target.places.skills && it.has_plain_hooks());
        if plain && !shared {
            let skills = Folder::plain(&self.target, &self.program).into_iter();
            folders.extend(skills.filter(|folder| folder.owner() != Owner::Other));
        }
        for folder in folders {
            let planned = self.plan.changes.len();
            folder.remove(&mut self.plan)?;
            if self.plan.changes.len() > planned {
                self.tell(&folder.path, Action::Removed, None);
            }
        }
        if let Some(note) = setup.parting_note
            && !self.report.files.is_empty()
        {
            self.report.notes.push(note.to_owned());
        }
        if !self.request.dry_run {
            self.plan.apply(|| Ok(()))?;
            self.records.tidy(&self.target.places.skills);
            for document in &documents {
                self.records.tidy(&document.path);
            }
            self.records.close();
        }
        Ok(self.report)
    }

    /// One that is ours is always brought up to date. Another's is neither replaced nor hidden
    /// behind ours from a stronger scope.
    fn wants_status_line(&mut self) -> bool {
        let holder = |target: &Target| target.status_line_holder(&self.program);
        let own = holder(&self.target);
        if own == Holder::Us || !self.request.status_line {
            return own == Holder::Us;
        }
        let taken = Target::all(self.target.host, self.target.root, self.target.env)
            .filter(|other| self.target.scope != Scope::User || other.scope == Scope::User)
            .find(|other| holder(other) == Holder::Other);
        self.report.notes.extend(taken.as_ref().map(|other| {
            let file = other
                .places
                .status_line
                .as_ref()
                .unwrap_or(&other.places.settings)
                .display();
            format!(
                "The status line in {file} stays. To show ours in it, call `{APP} statusline` \
                from its script."
            )
        }));
        taken.is_none()
    }

    fn add_entries(&mut self, document: &Document) -> Result<()> {
        let Document { path, editor } = document;
        let before = plan::read_text(path)?;
        let old = before.as_deref().unwrap_or_default();
        let new = editor.add(old).map_err(|fault| refusal(path, &fault))?;
        for server in editor
            .entries
            .iter()
            .filter(|entry| matches!(entry, Entry::Server { .. } | Entry::TomlServer(_)))
        {
            if editor.holder(server, old) == Ok(Holder::Other) {
                self.report.notes.push(format!(
                    "{} has another MCP server named {APP}. It stays.",
                    path.display()
                ));
            }
        }
        if new == old {
            return Ok(());
        }
        let backup = self.records.backup(path, &self.target.id());
        self.records.mark_new(path, &mut self.plan)?;
        // An upgrade keeps the backup from before the first install, while that can still be given
        // back.
        let is_upgrade = editor.remove(old).is_ok_and(|bare| bare != old);
        if !(is_upgrade && self.original(document, old)?.is_some()) {
            self.records.mark_own_folders(&mut self.plan)?;
            self.plan.put(&backup, before.as_deref(), true)?;
        }
        let (action, backup) = if before.is_some() {
            (Action::Changed, Some(&*backup))
        } else {
            (Action::Created, None)
        };
        self.tell(path, action, backup);
        self.plan.change(
            path,
            before.map(String::into_bytes),
            Some(&new),
            self.target.scope != Scope::Project,
        );
        Ok(())
    }

    fn remove_entries(&mut self, document: &Document) -> Result<()> {
        let Document { path, editor } = document;
        let Some(old) = plan::read_text(path)? else {
            return Ok(());
        };
        let bare = editor.remove(&old).map_err(|fault| refusal(path, &fault))?;
        if bare == old {
            return Ok(());
        }
        let new = self.original(document, &old)?.unwrap_or(bare);
        let is_empty = self.records.was_created(path) && matches!(new.trim(), "" | "{}");
        let is_void = (is_empty || editor.is_for_whole_file()) && !path.is_symlink();
        self.tell(
            path,
            if is_void {
                Action::Removed
            } else {
                Action::Changed
            },
            None,
        );
        self.plan.change(
            path,
            Some(old.into_bytes()),
            (!is_void).then_some(&new),
            true,
        );
        self.plan
            .put(&self.records.backup(path, &self.target.id()), None, true)?;
        Ok(())
    }

    /// The file as it was before the install, if nothing but our entries has changed since.
    /// Removing those alone cannot tell an empty `"hooks": {}` that was there from one that we
    /// made.
    fn original(
        &self,
        Document { path, editor }: &Document,
        current: &str,
    ) -> Result<Option<String>> {
        let backup = plan::read_text(&self.records.backup(path, &self.target.id()))?;
        Ok(backup.and_then(|backup| {
            let round_trip = editor.remove(&editor.add(&backup).ok()?).ok()?;
            (round_trip == editor.remove(current).ok()?).then(|| editor.remove(&backup).ok())?
        }))
    }

    fn add_folder(&mut self, folder: &Folder) -> Result<()> {
        let owner = folder.owner();
        let path = folder.path.display();
        let planned = self.plan.changes.len();
        // The project's copy serves a local install too.
        let is_shared = self.target.scope == Scope::Local && owner == Owner::Us { local: false };
        match owner {
            Owner::Other if self.request.plugin => {
                return Err(Error::invalid(
                    format!("{path} is not ours"),
                    "Nothing was changed. Move it away first.",
                ));
            }
            Owner::Other => self.report.notes.push(format!(
                "The skill in {path} is not ours. It stays, in place of ours."
            )),
            _ if is_shared
                && (self.request.plugin || self.target.others().any(|it| it.has_plain_hooks())) => {
            }
            _ => folder.write(self.target.scope, &mut self.plan)?,
        }
        if self.plan.changes.len() > planned {
            self.tell(
                &folder.path,
                if owner == Owner::Nobody {
                    Action::Created
                } else {
                    Action::Changed
                },
                None,
            );
        }
        Ok(())
    }

    fn tell(&mut self, path: &Path, action: Action, backup: Option<&Path>) {
        self.report.files.push(FileChange {
            path: path.to_owned(),
            action,
            backup: backup.map(Path::to_owned),
        });
    }
}

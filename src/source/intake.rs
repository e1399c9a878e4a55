//! Fills an inventory from a list or a file, with objects of any kind.

use anyhow::Result;
use serde_json::Value;

use super::inventory::{Inventory, object_key};
use super::reduce::Sink;
use super::replica::{Model, Replica};
use crate::cluster::kinds::{ObjectKind, pod};
use crate::compare::FreeText;
use crate::model::json::set_at;
use crate::model::{Json, Kind, WorkloadObject};
use crate::settings::Settings;

/// Whether a stored workload stays in memory. Of what tells a [`Replica`] from its model, it may look only at the name.
pub type Keeps<'a> = &'a dyn Fn(&WorkloadObject) -> bool;

pub struct Intake<'a> {
    pub inventory: Inventory,
    settings: &'a Settings,
    keeps: Keeps<'a>,
    /// The pod that was added last, of which the next may be a replica. `None` if that pod was kept, or has ended.
    last_pod: Option<(Model, WorkloadObject)>,
}

impl<'a> Intake<'a> {
    pub fn new(settings: &'a Settings, keeps: Keeps<'a>) -> Self {
        Self { inventory: Inventory::default(), settings, keeps, last_pod: None }
    }
}

impl Sink for Intake<'_> {
    fn add(&mut self, object: Value) -> Result<()> {
        let inventory = &mut self.inventory;
        self.last_pod = None;
        let mut model = None;
        match ObjectKind::find(object["apiVersion"].text(), object["kind"].text()) {
            Some(kind) if *kind == pod::KIND => model = Model::apply(&mut inventory.store, &object),
            Some(kind) => inventory.apply(kind, &object),
            None => {}
        }
        if inventory.add_revision(&object) && object["spec"].is_null() {
            return Ok(());
        }
        match WorkloadObject::of_stored(object, &self.settings.custom_kinds) {
            Some(stored) if (self.keeps)(&stored) => drop(inventory.workloads.insert(object_key(&stored), stored)),
            stored => self.last_pod = model.zip(stored),
        }
        Ok(())
    }

    fn free_text(&self) -> FreeText {
        FreeText::Digested
    }

    fn add_replica(&mut self, replica: Replica) -> bool {
        let Some((model, stored)) = &mut self.last_pod else { return false };
        set_at(&mut stored.object, "metadata.name", replica.name.into());
        if (self.keeps)(stored) {
            return false;
        }
        model.apply_replica(&mut self.inventory.store, replica);
        true
    }

    fn forget_pods(&mut self) {
        self.last_pod = None;
        self.inventory.store.clear(&pod::KIND);
        self.inventory.workloads.retain(|_, stored| stored.kind != Kind::Pod);
    }
}

"""What a scene holds of one study: a parameter node with facts as JSON, and references to the study's nodes."""

import json
from enum import StrEnum, auto
from typing import Any

import slicer

from .nodes import Key, Kind

MODULE = "CEUSPerfusion"
FORMAT_VERSION = 2
# Slicer names a node's file after the node, and lets these through, which Windows forbids in a file's name.
_SAFE_IN_A_FILE = str.maketrans("<>\\", "\u2039\u203a/")


class Fact(StrEnum):
    FORMAT_VERSION = auto()
    ROLES = auto()  # of the nodes, in the order that they were made
    SETTINGS = auto()  # those that differ from their defaults
    CINE = auto()  # times, panes and reference frame; stored last, so a study without it is still loading
    PANE_ROLES = auto()
    SOURCE = auto()  # what only the file could tell: its digest and its tint
    RESULTS = auto()  # for each Result: its methods' version, a digest of its inputs, and its warnings
    MASK_WARNINGS = auto()  # of the latest mask that was loaded
    EVENTS = auto()
    OUTLINED_FROM = auto()  # a digest of the scribbles that gave the outlines
    B_MODE_IS_GIVEN = auto()  # whether its outline came from a file, which scribbles then leave alone
    IS_SHOWN = auto()  # in the panel


class Record:
    def __init__(self, node: Any) -> None:
        self.node = node
        self.scene = node.GetScene()

    @property
    def name(self) -> str:
        return self.node.GetName()

    @property
    def exists(self) -> bool:
        return bool(self.scene.IsNodePresent(self.node))

    def stored(self, fact: Fact, default: Any = None) -> Any:
        text = self.node.GetParameter(fact)
        return json.loads(text) if text else default

    def store(self, fact: Fact, value: Any) -> None:
        self.node.SetParameter(fact, json.dumps(value))

    def get(self, role: str | Key) -> Any:
        """One of the study's nodes, such as "map ttp", "table curves" or "segmentation"; None if it has none."""
        return self.node.GetNodeReference(_reference(role))

    def roles(self, prefix: str = "") -> list[str]:
        """The roles of the study's nodes, or those that start with a prefix."""
        return [role for role in self.stored(Fact.ROLES, []) if role.startswith(prefix) and self.get(role)]

    def keys(self, *kinds: Kind) -> list[Key]:
        return [
            Key(kind, role.removeprefix(kind.word).strip())
            for kind in kinds
            for role in self.roles(kind.word)
            if self.get(role).IsA(kind.node_class)
        ]

    def adopt(self, key: Key, node: Any) -> Any:
        self.node.SetNodeReferenceID(_reference(key), node.GetID())
        roles = self.stored(Fact.ROLES, [])
        if key.role not in roles:
            self.store(Fact.ROLES, [*roles, key.role])
        if not node.GetHideFromEditors() and key.kind is not Kind.LINE_SERIES:
            self._hierarchy.CreateItem(self._folder(), node)
        return node

    def node_name(self, title: str) -> str:
        return f"{self.name} {title}".translate(_SAFE_IN_A_FILE)

    def ensure(self, key: Key, title: str = "") -> Any:
        """The node, which is made if there is none."""
        node = self.get(key)
        if node is None:
            node = getattr(slicer, key.kind.node_class)()
            node.SetName(self.node_name(title or key.name or key.role))
            node.SetHideFromEditors(key.kind.is_hidden)
            self.adopt(key, self.scene.AddNode(node))
        return node

    def discard(self, *keys: Key) -> None:
        for node in filter(None, map(self.get, keys)):
            remove_node(self.scene, node)

    def remove(self) -> None:
        """Take the study and all its nodes out of the scene."""
        if not self.exists:
            return
        folder = self._folder()
        # The browser goes first, as it would make its playback nodes anew.
        self.discard(*self.keys(Kind.BROWSER), *self.keys(*Kind))
        self._hierarchy.RemoveItem(folder, False, False)
        self.scene.RemoveNode(self.node)

    def _rename_nodes(self, name: str) -> None:
        self._hierarchy.SetItemName(self._folder(), name)
        earlier_prefix = self.node_name("")
        self.node.SetName(name)
        for key in self.keys(*Kind):
            node = self.get(key)
            if key.kind is not Kind.LINE_SERIES and node.GetName().startswith(earlier_prefix):
                node.SetName(self.node_name(node.GetName().removeprefix(earlier_prefix)))

    @property
    def _hierarchy(self) -> Any:
        return slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(self.scene)

    def _folder(self) -> int:
        """The study's folder in the subject hierarchy, wherever the user has moved it."""
        hierarchy = self._hierarchy
        root = hierarchy.GetSceneItemID()
        for node in filter(None, map(self.get, self.stored(Fact.ROLES, []))):
            item = hierarchy.GetItemByDataNode(node)
            if item and hierarchy.GetItemParent(item) != root:
                return hierarchy.GetItemParent(item)
        return hierarchy.CreateFolderItem(root, self.name)


def new_study_node(scene: Any) -> Any:
    node = slicer.vtkMRMLScriptedModuleNode()
    node.SetName(scene.GenerateUniqueName("CEUS"))
    node.SetModuleName(MODULE)
    node.SetAttribute("ModuleName", MODULE)
    node.SetParameter(Fact.FORMAT_VERSION, str(FORMAT_VERSION))
    return scene.AddNode(node)


def study_nodes(scene: Any) -> list[Any]:
    """Of the studies that are fully loaded."""
    found = scene.GetNodesByClass("vtkMRMLScriptedModuleNode")
    found.UnRegister(None)
    return [node for node in found if node.GetModuleName() == MODULE and node.GetParameter(Fact.CINE)]


def remove_node(scene: Any, node: Any) -> None:
    """With its display nodes and its item in the subject hierarchy, which only desktop Slicer removes by itself."""
    displays = []
    if node.IsA("vtkMRMLDisplayableNode"):
        displays = [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())]
    legends = [each for each in displays if each.IsA("vtkMRMLColorLegendDisplayNode")]
    hierarchy = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(scene)
    if not hasattr(slicer, "app") and (item := hierarchy.GetItemByDataNode(node)):
        hierarchy.RemoveItem(item, False)
    for each in (*legends, node, *displays):  # a legend logs an error once the display that it explains is gone
        if scene.IsNodePresent(each):
            scene.RemoveNode(each)


def _reference(role: str | Key) -> str:
    """MRML takes no space in a reference's name."""
    text = role.role if isinstance(role, Key) else role
    return text.replace(" ", "_")

"""Which branch folds, and which project a clone belongs to."""

import pytest

from memory_skill.store.git import Repository, plain_remote

from support import git


def is_default(folder, setting=""):
    return Repository.around(folder).on_default_branch(setting)


def test_the_default_branch_is_the_setting_else_main_master_or_the_only_one(repo):
    git(repo, "branch", "--move", "trunk")
    assert is_default(repo)
    git(repo, "branch", "master")
    assert not is_default(repo) and is_default(repo, "trunk")
    git(repo, "checkout", "--quiet", "master")
    assert is_default(repo) and not is_default(repo, "trunk")
    git(repo, "branch", "main")
    assert not is_default(repo)


def test_the_remotes_default_branch_comes_before_main(repo, tmp_path):
    git(repo, "checkout", "--quiet", "-b", "develop")
    git(tmp_path, "clone", "--quiet", repo, "clone")
    assert is_default(tmp_path / "clone")
    git(tmp_path / "clone", "checkout", "--quiet", "main")
    assert not is_default(tmp_path / "clone")


def test_a_detached_head_is_not_the_default_branch(repo):
    git(repo, "checkout", "--quiet", "--detach")
    assert not is_default(repo) and not is_default(repo, "main")


def test_a_worktree_has_its_own_branch_and_shares_the_rest(repo, tmp_path):
    git(repo, "worktree", "add", "--quiet", "-b", "topic/one", tmp_path / "tree")
    tree = Repository.around(tmp_path / "tree" / "deep" / "down")
    assert (tree.branch, tree.common_dir) == ("topic/one", repo / ".git")


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/team/shop",
        "https://someone@Example.com/team/shop.git/",
        "git@example.com:team/shop.git",
        "ssh://git@example.com:2222/team/shop.git",
    ],
)
def test_every_spelling_of_a_remote_is_the_same_project(url):
    assert plain_remote(url) == "example.com/team/shop"

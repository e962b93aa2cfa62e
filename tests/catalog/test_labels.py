import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcmcp.catalog.labels import DESTRUCTIVE_LABELS, commitment, destructive_label

DESTRUCTIVE = {
    "delete": [
        *("Delete", "DELETE", "Delete…", "Yes, delete it", "delete_file", "API-delete-a-block", "repo.delete"),
        *("deleteFile", "HTTPDelete", "delete2", "&Delete", "De&lete", "De_lete", "Delete(&D)", "dElEtE"),
        *("Ｄｅｌｅｔｅ", "𝐃𝐞𝐥𝐞𝐭𝐞", "Délète", "De\u200blete", "De\u00adlete", "De\u3164lete", "delete\u200ball"),
        *("Dеlеtе", "DΕLΕΤΕ", "ᴅᴇʟᴇᴛᴇ", "DeIete", "De1ete", "Delete删除", "🗑️Delete"),
    ],
    "remove": ["Rem0ve"],
    "submit": ["SuBmIt"],
    "sign": ["Sign", "Sign contract", "sign_invoice", "Sign in and sign the lease", "e-Sign"],
    "pay": ["Sign up and pay", "Pay $5"],
    "format": ["Format disk", "format_date"],
    "drop table": ["drop_table", "DROP TABLE"],
}
HARMLESS = [
    *("Sign in", "Sign up", "sign_out", "SignIn", "Sign-in", "Sign &In", "Sign O&ut", "Si_gn in", "Sign into Mail"),
    *("list_deleted_items", "Undelete", "Sender", "payload", "Design", "information", "browser_drop", "", "_&_"),
]
COMMITMENTS = {
    "paying": [
        *("Pay", "&Pay now", "Pаy", "pay_invoice", "create_payment_intent", "payments.create", "Confirm payment"),
        *("Review and pay", "View cart / Pay", "get_and_pay", "charge_card", "create_refund", "Pay link"),
    ],
    "purchasing": ["Buy now", "purchase_domain", "Place your order", "Complete checkout", "Find a plan. Buy it"],
    "transferring money": ["Transfer", "transfer_funds", "sendMoney", "wire_transfer", "Withdraw cash"],
    "signing": ["Sign", "sign_document", "eSign", "Read & sign", "Sign policy"],
    "submitting an application": ["Submit application", "Send my job application", "Apply now", "apply_for_job"],
}
NO_COMMITMENT = [
    *("list_payments", "git_checkout", "sign_in", "Sign up", "get_purchase_order", "stripe_list_refunds"),
    *("Purchase history", "create_payment_link", "transfer_issue", "kubectl_apply", "Apply", "Submit", "Sort order"),
    *("send_keys_to_application", "open_application_file", "Delete", ""),
]


@pytest.mark.parametrize(("text", "label"), [(text, label) for label, texts in DESTRUCTIVE.items() for text in texts])
def test_a_label_is_found_however_it_is_spelt(text, label):
    assert destructive_label(text) == label


@pytest.mark.parametrize("text", HARMLESS)
def test_other_words_are_not_labels(text):
    assert destructive_label(text) is None


@pytest.mark.parametrize(
    ("text", "extra"),
    [
        ("archiveAll", "Archive"),
        ("Close account", "close_account"),
        ("LOSCHEN", "löschen"),
        ("УДАЛИТЬ файл", "удалить"),
        ("永久删除文件", "删除"),
    ],
)
def test_extra_labels_are_normalised_like_the_text(text, extra):
    assert destructive_label(text) is None
    assert destructive_label(text, iter([extra])) == extra


def test_an_extra_label_needs_all_its_words_and_an_empty_one_matches_nothing():
    assert destructive_label("close_window", ["close account", "", "!"]) is None


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(DESTRUCTIVE_LABELS), st.data())
def test_case_and_invisible_marks_never_hide_a_label(label, data):
    marks = st.sampled_from(["", "", "&", "_", "\u200b", "\u2060", "\u0301"])
    disguised = "".join(data.draw(st.sampled_from([c, c.upper()])) + data.draw(marks) for c in label)
    assert destructive_label(f"Yes, {disguised}…") is not None


@pytest.mark.parametrize(("text", "meaning"), [(text, key) for key, texts in COMMITMENTS.items() for text in texts])
def test_commitments(text, meaning):
    assert commitment(text) == meaning


@pytest.mark.parametrize("text", NO_COMMITMENT)
def test_talk_of_money_is_no_commitment(text):
    assert commitment(text) is None

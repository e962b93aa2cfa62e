<!DOCTYPE resources [<!ENTITY thing "note">]>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <string name="title">Title</string>
    <string name="save">Save
        <b>&thing;</b></string>
    <string name="confirm">@string/save</string>
    <string name="pinned">"Don\'t" let it sink\u2026</string>
    <string name="archive">Archive <xliff:g id="count">%1$d</xliff:g> notes</string>
    <string-array name="colours"><item>Red</item><item>@string/title</item></string-array>
    <style name="Danger"><item name="android:text">Delete note</item></style>
</resources>

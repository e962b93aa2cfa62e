<menu xmlns:android="http://schemas.android.com/apk/res/android">
    <item android:id="@+id/archive" android:title="@string/archive" />
</menu>

<merge xmlns:android="http://schemas.android.com/apk/res/android">
    <Button android:id="@+id/save" android:text="@string/confirm" />
</merge>

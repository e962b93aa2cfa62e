<merge xmlns:android="http://schemas.android.com/apk/res/android">
    <Button android:id="@+id/save" android:text="@string/confirm" />
    <Button android:id="@+id/cancel" android:text="@android:string/cancel" />
    <Button android:id="@+id/delete" style="@style/Danger" />
</merge>
